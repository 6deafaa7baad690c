#include "readers/perf/machine.h"

#include <algorithm>
#include <map>

#include "converter/base/text.h"
#include "readers/perf/jit_symbols.h"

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

}  // namespace

Machine::Machine(const Recording& recording, const TaskLog& log, TraceBuilder& trace)
    : recording_(recording),
      log_(log),
      trace_(trace),
      tasks_(log, recording.events.all_timed(), trace.budget),
      modules_(recording, log, trace),
      charge_(trace.budget, "mappings over time") {
  add_kernel();
  new_space();
  for (const ProcessLife& life : tasks_.processes) add_process(life);
  own_code_.clear();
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
  return {track_ids_[found.thread->index], process_spaces_[found.thread->process->index], found.moments};
}

std::vector<Machine::LastUse> Machine::last_uses() const {
  if (!tasks_.is_timed()) return {};
  IdMap<MappingId, Moment> moments;
  for (const ProcessLife& life : tasks_.processes) {
    for (const MappingChange& change : trace_.catalog[process_ids_[life.index]].mappings)
      moments[change.mapping] = std::max(moments[change.mapping], life.last_event);
  }
  std::vector<LastUse> uses;
  for (uint32_t id = 1; id < moments.size(); ++id) {
    if (moments[MappingId{id}] != 0) uses.push_back({moments[MappingId{id}], MappingId{id}});
  }
  std::ranges::sort(uses, {}, &LastUse::moment);
  return uses;
}

AddressSpace& Machine::new_space() {
  spaces_.push_back({.number = static_cast<uint32_t>(spaces_.size())});
  return spaces_.back();
}

std::optional<int64_t> Machine::time_of(std::optional<Moment> moment) const {
  if (!moment || !tasks_.is_timed() || *moment > kInt64Max) return std::nullopt;
  return static_cast<int64_t>(*moment);
}

void Machine::add_kernel() {
  // The kernel's mapping may cover its modules, which must win.
  std::vector<const TaskRecord*> records = tasks_.kernel_records;
  const auto is_image = [this](const TaskRecord* record) { return is_kernel_image(log_.texts[record->text]); };
  std::stable_partition(records.begin(), records.end(), is_image);
  std::vector<RangeHistory::Change> changes;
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
  if (life.has_events) add_address_space(life, process);
  process_spaces_.push_back(life.has_events ? &spaces_.back() : &spaces_[1]);
  process_ids_.push_back(trace_.catalog.add(std::move(process)));
}

void Machine::add_address_space(const ProcessLife& life, Process& process) {
  AddressSpace& space = new_space();
  load_jit_symbols(life, process, space);
  std::vector<RangeHistory::Change> changes = code_changes(life, process.namespace_pid.value_or(0));
  process.mappings.reserve(changes.size());
  for (const RangeHistory::Change& change : changes) {
    const int64_t time_ns = std::max(time_of(change.moment).value_or(0), process.start_ns.value_or(0));
    process.mappings.push_back({time_ns, change.region.mapping});
  }
  space.code = RangeHistory(std::move(changes));
  charge_.add(static_cast<int64_t>(sizeof(space) + space.code.memory() + space.jit_symbols.memory()));
}

void Machine::load_jit_symbols(const ProcessLife& life, Process& process, AddressSpace& space) {
  const auto is_dump = [this](const TaskRecord* map) { return symbols::is_jitdump_path(log_.texts[map->text]); };
  const auto map = std::find_if(life.maps.begin(), life.maps.end(), is_dump);
  if (map == life.maps.end()) return;
  const auto dump = symbols::load_jitdump(trace_, log_.texts[(*map)->text], recording_.input.name());
  if (!dump) return;
  if (int64_t{dump->pid} != life.pid) process.namespace_pid = dump->pid;
  space.jit_symbols = jit_history(*dump, recording_, trace_);
}

std::vector<RangeHistory::Change> Machine::code_changes(const ProcessLife& life, int64_t namespace_pid) {
  // What it inherited is there from the start. It is gathered from the newest back.
  std::vector<RangeHistory::Change> changes;
  for (const ProcessLife* heir = &life; heir->inherited_from != nullptr; heir = heir->inherited_from) {
    const OwnCode& code = own_code(*heir->inherited_from, heir->inherited_from->namespace_pid.value_or(0));
    for (size_t i = code.count_after_map[heir->inherited_count - 1]; i-- > 0;) {
      changes.push_back({0, code.changes[i].addresses, code.changes[i].region});
    }
  }
  std::reverse(changes.begin(), changes.end());
  const OwnCode& code = own_code(life, namespace_pid);
  changes.insert(changes.end(), code.changes.begin(), code.changes.end());
  changes.shrink_to_fit();
  return changes;
}

const Machine::OwnCode& Machine::own_code(const ProcessLife& life, int64_t namespace_pid) {
  const auto [entry, is_new] = own_code_.try_emplace(life.index);
  OwnCode& code = entry->second;
  if (!is_new) return code;
  AnonymousCode anonymous;
  for (const TaskRecord* map : life.maps) {
    const ModuleId module = modules_.of_user_map(*map, namespace_pid);
    const auto add = [&](Interval range, uint64_t file_offset) {
      const MappingId mapping = trace_.catalog.intern(Mapping{module, range.from, range.to, file_offset});
      if (!code.changes.empty() && code.changes.back().region.mapping == mapping) return;
      code.changes.push_back({tasks_.moment_of(*map), range, {mapping}});
    };
    if (is_anonymous(log_.texts[map->text])) {
      for (const Interval range : anonymous.cover({map->start, map->end})) add(range, 0);
    } else {
      anonymous.uncover({map->start, map->end});
      add({map->start, map->end}, map->file_offset);
    }
    code.count_after_map.push_back(code.changes.size());
  }
  return code;
}

}  // namespace traceconv::perf
