#include "readers/perf/machine.h"

#include <algorithm>
#include <map>

#include "converter/base/text/text.h"
#include "converter/symbols/binaries.h"
#include "converter/symbols/finder.h"

namespace traceconv::perf {
namespace {

// The anonymous code of one process. A JIT compiler maps the same memory again whenever it extends it or changes its
// protection; only what is new becomes a mapping, so that an address keeps one frame.
class AnonymousCode {
 public:
  // Returns the parts that were not covered yet.
  std::vector<Interval> cover(Interval range) {
    std::vector<Interval> added;
    uint64_t next = range.from;
    remove(range, [&](Interval known) {
      if (known.from > next) added.push_back({next, known.from});
      next = known.to;
    });
    if (next < range.to) added.push_back({next, range.to});
    ends_by_start_[range.from] = range.to;
    return added;
  }

  void uncover(Interval range) {
    remove(range, [](Interval) {});
  }

 private:
  template <typename Visit>
  void remove(Interval range, Visit visit) {
    auto at = ends_by_start_.upper_bound(range.from);
    if (at != ends_by_start_.begin() && std::prev(at)->second > range.from) --at;
    while (at != ends_by_start_.end() && at->first < range.to) {
      const Interval known{at->first, at->second};
      at = ends_by_start_.erase(at);
      if (known.from < range.from) ends_by_start_[known.from] = range.from;
      if (known.to > range.to) at = ends_by_start_.emplace(range.to, known.to).first;
      visit(Interval{std::max(known.from, range.from), std::min(known.to, range.to)});
    }
  }

  std::map<uint64_t, uint64_t> ends_by_start_;
};

// Some programs copy their code to huge pages, in place. If a map is such a copy, this gives the map of the file that
// it lies in or follows. Unmapping is not recorded, so only the executable, which comes first, is sure to be there
// still.
const TaskRecord* file_behind_moved_text(const ProcessLife& life, size_t index, const TaskLog& log) {
  const TaskRecord& map = *life.maps[index];
  const auto is_file = [&log](const TaskRecord& other) {
    const std::string_view path = log.texts[other.text];
    return path.starts_with('/') && !is_anonymous(path) && !path.starts_with("/memfd:") &&
           !symbols::is_jitdump_path(path);
  };
  if (index == 0 || !is_anonymous(log.texts[map.text])) return nullptr;
  if (life.inherited_from == nullptr && is_file(*life.maps.front())) {
    constexpr size_t kMaxSegments = 8;
    for (size_t i = 0; i < std::min(index, kMaxSegments) && life.maps[i]->text == life.maps.front()->text; ++i) {
      const TaskRecord& text = *life.maps[i];
      const bool is_inside = text.start <= map.start && map.end <= text.end;
      if (is_inside && map.end - map.start < text.end - text.start) return &text;
    }
  }
  // A recorder that came later lists what is left of the file on both sides.
  if (index + 1 == life.maps.size()) return nullptr;
  const TaskRecord& before = *life.maps[index - 1];
  const TaskRecord& after = *life.maps[index + 1];
  const bool fills_gap = is_file(before) && before.text == after.text && before.end == map.start &&
                         map.end == after.start && after.start - before.start == after.file_offset - before.file_offset;
  return fills_gap ? &before : nullptr;
}

}  // namespace

RangeHistory::Found AddressSpace::find_code(uint64_t address, Moment moment) const {
  RangeHistory::Found found = code.find(address, moment);
  for (const AddressSpace* heir = this; found.region.mapping == MappingId::kNone && heir->inherited_from != nullptr;
       heir = heir->inherited_from) {
    const RangeHistory::Found inherited = heir->inherited_from->code.find(address, kNever, heir->inherited_count);
    found.region = inherited.region;
    found.addresses.narrow(inherited.addresses);
  }
  return found;
}

Machine::Machine(const Recording& recording, const TaskLog& log, TraceBuilder& trace)
    : recording_(recording),
      log_(log),
      trace_(trace),
      tasks_(log, recording.events.all_timed()),
      modules_(recording, log, trace),
      charge_(trace.budget, "symbols of the kernel and of JIT code") {
  add_kernel();
  new_space();
  find_heirs();
  for (const ProcessLife& life : tasks_.processes) add_process(life);
  if (tasks_.is_timed()) find_last_uses();
  heritage_ = {};
  for (const ThreadLife& life : tasks_.threads) {
    track_ids_.push_back(trace.catalog.add(Track{.process = process_ids_[life.process->index],
                                                 .tid = life.tid,
                                                 .name = repair_utf8(life.name),
                                                 .is_idle = life.tid == 0 && life.process->pid == 0}));
  }
}

Machine::Thread Machine::thread(uint64_t key, Moment moment) const {
  const TaskTree::Found found = tasks_.find(key, moment);
  if (found.thread == nullptr) return {};
  return {track_ids_[found.thread->index], process_spaces_[found.thread->process->index], found.moments,
          found.thread->process->has_events};
}

// An heir comes after its ancestors.
void Machine::find_heirs() {
  heritage_.grow_to(tasks_.processes.size());
  for (auto life = tasks_.processes.end(); life-- != tasks_.processes.begin();) {
    std::optional<Moment>& last_use = heritage_[life->index].last_use;
    if (life->has_events) last_use = std::max(last_use.value_or(0), life->last_event);
    if (life->inherited_from == nullptr) continue;
    std::optional<Moment>& of_ancestor = heritage_[life->inherited_from->index].last_use;
    of_ancestor = std::max(of_ancestor, last_use);
  }
}

void Machine::find_last_uses() {
  IdMap<MappingId, Moment> moments;
  for (const Heritage& life : heritage_) {
    if (!life.last_use) continue;
    for (const RangeHistory::Change& change : life.space->code.changes()) {
      Moment& last = moments[change.region.shared != MappingId::kNone ? change.region.shared : change.region.mapping];
      last = std::max(last, *life.last_use);
    }
  }
  for (uint32_t id = 1; id < moments.size(); ++id) {
    if (moments[MappingId{id}] != 0) last_uses_.push_back({moments[MappingId{id}], MappingId{id}});
  }
  std::sort(last_uses_.begin(), last_uses_.end(), [](LastUse a, LastUse b) { return a.moment < b.moment; });
}

AddressSpace& Machine::new_space() { return spaces_.push_back({.number = spaces_.size()}); }

std::optional<int64_t> Machine::time_of(std::optional<Moment> moment) const {
  if (!moment || !tasks_.is_timed() || *moment > kInt64Max) return std::nullopt;
  return static_cast<int64_t>(*moment);
}

void Machine::add_kernel() {
  // The kernel's mapping may cover its modules, which must win.
  std::vector<const TaskRecord*> records = tasks_.kernel_records;
  const auto is_image = [this](const TaskRecord* record) { return is_kernel_image(log_.texts[record->text]); };
  std::stable_partition(records.begin(), records.end(), is_image);
  PagedVector<RangeHistory::Change> changes;
  for (const TaskRecord* record : records) {
    RangeHistory::Change change{.moment = is_image(record) ? 0 : tasks_.moment_of(*record)};
    change.region = modules_.of_kernel_record(*record, change.addresses);
    changes.push_back(change);
    if (is_image(record)) kernel_image_ = &trace_.catalog[trace_.catalog[change.region.mapping].module];
  }
  new_space().code = RangeHistory(std::move(changes));
  charge_.add(static_cast<int64_t>(kernel().code.memory()));
}

void Machine::add_process(const ProcessLife& life) {
  Process process{.pid = life.pid,
                  .name = repair_utf8(life.name),
                  .parent = life.parent != nullptr ? process_ids_[life.parent->index] : ProcessId::kNone,
                  .namespace_pid = life.namespace_pid,
                  .start_ns = time_of(life.start),
                  .end_ns = time_of(life.end)};
  if (heritage_[life.index].last_use) add_address_space(life, process);
  process_spaces_.push_back(life.has_events ? &spaces_.back() : &spaces_[1]);
  process_ids_.push_back(trace_.catalog.add(std::move(process)));
}

void Machine::add_address_space(const ProcessLife& life, Process& process) {
  AddressSpace& space = *(heritage_[life.index].space = &new_space());
  if (life.inherited_from != nullptr) {
    const Heritage& ancestor = heritage_[life.inherited_from->index];
    space.inherited_from = ancestor.space;
    space.inherited_count = ancestor.count_after_map[life.inherited_count - 1];
    space.program = ancestor.space->program;
  }
  const std::optional<symbols::JitDump> dump = life.has_events ? load_jitdump(life) : std::nullopt;
  if (dump && int64_t{dump->pid} != life.pid) process.namespace_pid = dump->pid;
  space.code = RangeHistory(own_code(life, process.namespace_pid.value_or(0)));
  if (life.has_events) space.jit_symbols = jit_symbols_of(space.code, dump ? &*dump : nullptr, recording_, trace_);
  list_mappings(space, process);
  if (!process.mappings.empty()) space.program = process.mappings.front().mapping;
  charge_.add(static_cast<int64_t>(space.jit_symbols.functions.memory()));
}

// Of what it inherited, only the program: thousands of children would each repeat their parent's list.
void Machine::list_mappings(const AddressSpace& space, Process& process) const {
  const int64_t start_ns = process.start_ns.value_or(0);
  process.mappings.reserve(space.code.changes().size() + 1);
  if (space.program != MappingId::kNone) process.mappings.push_back({start_ns, space.program});
  for (const RangeHistory::Change& change : space.code.changes())
    process.mappings.push_back({std::max(time_of(change.moment).value_or(0), start_ns), change.region.mapping});
}

Region Machine::region_of(const Mapping& mapping, bool has_jit) {
  Catalog& catalog = trace_.catalog;
  const MappingId shared = modules_.shared_mapping(mapping, has_jit);
  if (shared == MappingId::kNone) return {catalog.intern(mapping)};
  return {.mapping = catalog[shared].start == mapping.start ? shared : catalog.add_mapping(mapping), .shared = shared};
}

std::optional<symbols::JitDump> Machine::load_jitdump(const ProcessLife& life) {
  const auto is_dump = [this](const TaskRecord* map) { return symbols::is_jitdump_path(log_.texts[map->text]); };
  const auto map = std::find_if(life.maps.begin(), life.maps.end(), is_dump);
  if (map == life.maps.end()) return std::nullopt;
  return symbols::load_jitdump(trace_, trace_.binaries.finder(), log_.texts[(*map)->text], recording_.input.name());
}

PagedVector<RangeHistory::Change> Machine::own_code(const ProcessLife& life, int64_t namespace_pid) {
  PagedVector<RangeHistory::Change> changes;
  changes.reserve(life.maps.size());
  heritage_[life.index].count_after_map.reserve(life.maps.size());
  AnonymousCode anonymous;
  const bool has_jit =
      std::ranges::any_of(life.maps, [this](const TaskRecord* map) { return is_jit_memory(log_.texts[map->text]); });
  for (size_t index = 0; index < life.maps.size(); ++index) {
    const TaskRecord* map = life.maps[index];
    const TaskRecord* text = file_behind_moved_text(life, index, log_);
    const ModuleId module = modules_.of_user_map(text != nullptr ? *text : *map, namespace_pid);
    const auto add = [&](Interval range, uint64_t file_offset) {
      const Mapping& last = trace_.catalog[changes.empty() ? MappingId::kNone : changes.back().region.mapping];
      if (last.module == module && last.start == range.from && last.end == range.to && last.file_offset == file_offset)
        return;
      changes.push_back(
          {tasks_.moment_of(*map), range, region_of({module, range.from, range.to, file_offset}, has_jit)});
    };
    if (text != nullptr) {
      // Inside the file's mapping, nothing changes.
      if (map->start >= text->end) add({map->start, map->end}, text->file_offset + (map->start - text->start));
    } else if (is_anonymous(log_.texts[map->text])) {
      for (const Interval range : anonymous.cover({map->start, map->end})) add(range, 0);
    } else {
      anonymous.uncover({map->start, map->end});
      add({map->start, map->end}, map->file_offset);
    }
    heritage_[life.index].count_after_map.push_back(static_cast<uint32_t>(changes.size()));
  }
  changes.shrink_to_fit();
  return changes;
}

}  // namespace traceconv::perf
