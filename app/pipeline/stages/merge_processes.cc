#include "app/pipeline/stages/merge_processes.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "app/pipeline/merge_clocks.h"
#include "app/pipeline/merge_metadata.h"
#include "app/pipeline/merge_names.h"
#include "converter/ir/attributes.h"

namespace traceconv {
namespace {

constexpr LossKind kKeptApart{
    "merge.renumbered",
    "renumbered processes whose pid an input from another machine has too; --same-machine joins them", Severity::kNote};

// Two inputs that do not both name their host count as one machine if they are different tools' views of one time.
bool share_a_machine(const Source& a, const Source& b) {
  if (are_different_boots(a.info, b.info)) return false;
  if (!a.info.hostname.empty() && !b.info.hostname.empty()) return true;
  const TimeSpan first = a.span.shifted(a.offset_ns);
  const TimeSpan second = b.span.shifted(b.offset_ns);
  return a.format != b.format && first.overlaps(second);
}

// The processes and threads of the sources so far.
class Population {
 public:
  explicit Population(const Workspace& workspace) : catalog_(workspace.catalog), losses_(workspace.losses) {}

  // `first` is the first process of the same source.
  void add(ProcessId id, const Source& source, uint32_t first, bool is_later_part) {
    const TimeSpan span = source.span.shifted(source.offset_ns);
    Process& process = catalog_.edit(id);
    const int64_t pid = pids_.number_for(source.machine, process.pid);
    if (pid != process.pid) losses_.add(kKeptApart);
    renumber(process.pid, pid, kOriginalPid, process.attributes);
    const TimeSpan life{process.start_ns.value_or(span.first_ns), process.end_ns.value_or(span.last_ns)};
    std::vector<ProcessId>& same_pid = by_pid_[pid];
    // Not every format says when a process became another program, but each part has the program's name.
    const auto is_other_program = [&](ProcessId other) {
      return is_later_part && !process.name.empty() && !catalog_[other].name.empty() &&
             catalog_[other].name != process.name;
    };
    std::vector<ProcessId> candidates = same_pid;
    std::erase_if(candidates, is_other_program);
    joined_[id] = longest_overlap(candidates, first, life);
    if (joined_[id] == ProcessId::kNone) {
      joined_[id] = id;
      same_pid.push_back(id);
    } else if (Process& known = catalog_.edit(joined_[id]); known.name.empty()) {
      known.name = process.name;
    }
  }

  const IdMap<ProcessId, ProcessId>& joined() const { return joined_; }

  void renumber_owner(MetadataOwner& owner, uint32_t machine) {
    owner.pid = pids_.number_for(machine, owner.pid);
    if (owner.is_thread) owner.tid = tids_.number_for(machine, owner.tid);
  }

  // Returns the track that stands for it. `first` is the first track of the same source.
  TrackId add(TrackId id, const Source& source, uint32_t first) {
    Track& track = catalog_.edit(id);
    track.process = joined_[track.process];
    if (track.tid) renumber(*track.tid, tids_.number_for(source.machine, *track.tid), kOriginalTid, track.attributes);
    if (track.kind != TrackKind::kThread || !track.tid) return same_in_earlier_part(id, source.first_part, first);
    const TrackId known = threads_.try_emplace({track.process, *track.tid}, id).first->second;
    if (index_of(known) >= first) return id;
    if (catalog_[known].name.empty()) catalog_.edit(known).name = track.name;
    return known;
  }

 private:
  // Tracks that are alike in one part are matched in their order.
  TrackId same_in_earlier_part(TrackId id, uint32_t split, uint32_t first) {
    const Track& t = catalog_[id];
    Alike& alike = of_parts_[{split, t.kind, t.process, t.tid, t.name, t.series, t.cpu}];
    if (std::exchange(alike.first_of_part, first) != first) alike.matched = 0;
    if (alike.matched == alike.tracks.size()) alike.tracks.push_back(id);
    return alike.tracks[alike.matched++];
  }

  // Of an earlier source's processes with one pid, such as a shell and the program that it became.
  ProcessId longest_overlap(const std::vector<ProcessId>& candidates, uint32_t first, const TimeSpan& life) const {
    ProcessId best = ProcessId::kNone;
    int64_t longest = 0;
    for (const ProcessId candidate : candidates) {
      if (index_of(candidate) >= first) break;
      const Process& other = catalog_[candidate];
      const int64_t overlap = saturating_sub(std::min(life.last_ns, other.end_ns.value_or(kInt64Max)),
                                             std::max(life.first_ns, other.start_ns.value_or(kInt64Min)));
      if (overlap < longest) continue;
      best = candidate;
      longest = overlap;
    }
    return best;
  }

  Catalog& catalog_;
  Losses& losses_;
  MachineNumbers pids_;
  MachineNumbers tids_;
  std::map<int64_t, std::vector<ProcessId>> by_pid_;
  IdMap<ProcessId, ProcessId> joined_;
  std::map<std::pair<ProcessId, int64_t>, TrackId> threads_;

  struct Alike {
    std::vector<TrackId> tracks;
    uint32_t first_of_part = 0;
    size_t matched = 0;
  };
  std::map<std::tuple<uint32_t, TrackKind, ProcessId, std::optional<int64_t>, std::string_view, std::string_view,
                      std::optional<uint32_t>>,
           Alike>
      of_parts_;
};

uint16_t moved_cpu(uint16_t cpu, uint32_t first_cpu) {
  return static_cast<uint16_t>(std::min<uint32_t>(cpu + first_cpu, Event::kNoCpu));
}

}  // namespace

int64_t recorded_pid(const Process& process) {
  const std::optional<Value> pid = find_attribute(process.attributes, AttributeKind::kArg, kOriginalPid);
  return pid ? pid->as_int() : process.pid;
}

void ProcessMerge::plan(const Workspace& workspace, std::span<Source> sources, bool same_machine) {
  std::vector<std::pair<const Source*, uint32_t>> machines;  // Each one's first source and first CPU.
  uint32_t cpus = 0;
  Population population(workspace);
  uint32_t first_process = 1;
  uint32_t first_track = 1;
  for (uint32_t index = 0; index < sources.size(); ++index) {
    Source& source = sources[index];
    const bool is_known = same_machine || source.first_part != index;
    uint32_t& machine = source.machine = sources[source.first_part].machine;
    while (machine < machines.size() && !is_known && !share_a_machine(*machines[machine].first, source)) ++machine;
    if (machine == machines.size()) machines.emplace_back(&source, cpus);
    const uint32_t first_cpu = machines[machine].second;
    cpus = std::min<uint32_t>(std::max(cpus, first_cpu + source.info.cpu_count), Event::kNoCpu);
    for (uint32_t i = first_process; i < source.process_limit; ++i) {
      population.add(ProcessId{i}, source, first_process, source.first_part != index);
    }
    for (uint32_t i = first_track; i < source.track_limit; ++i) {
      places_[TrackId{i}] = {population.add(TrackId{i}, source, first_track), index, first_cpu};
      if (std::optional<uint32_t>& cpu = workspace.catalog.edit(TrackId{i}).cpu) *cpu += first_cpu;
    }
    first_process = source.process_limit;
    first_track = source.track_limit;
  }
  workspace.catalog.info.cpu_count = cpus;
  tell_namesakes_apart(workspace.catalog, sources, population.joined());
  merge_metadata(workspace.catalog.info.attributes, sources,
                 [&](const Source& source, MetadataOwner& owner) { population.renumber_owner(owner, source.machine); });
  keys_.emplace(workspace.budget, sources);
  if (std::ranges::any_of(sources, [](const Source& source) { return source.seams.any(); }))
    seams_.emplace(workspace, sources, places_);
  if (dotnet_.emplace(workspace, sources, population.joined()).empty()) dotnet_.reset();
}

void ProcessMerge::filter(std::span<const Event> events, Chunk& out) {
  if (!seams_) return add_merged(events, out);
  const std::shared_ptr<Chunk> joined = Chunk::create();
  seams_->add(events, *joined);
  out.borrow(joined);
  add_merged(joined->events, out);
}

void ProcessMerge::flush(Chunk& out) {
  const std::shared_ptr<Chunk> joined = Chunk::create();
  if (seams_) seams_->finish(*joined);
  out.borrow(joined);
  add_merged(joined->events, out);
  if (dotnet_) dotnet_->finish();
}

void ProcessMerge::add_merged(std::span<const Event> events, Chunk& out) {
  for (const Event& event : events) {
    const MergedPlace place = places_[event.track];
    Event moved = event;
    moved.track = place.track;
    moved.cpu = moved_cpu(event.cpu, place.first_cpu);
    if (event.kind == Kind::kSwitch) {
      Switch change = event.as_switch();
      change.next = places_[change.next].track;
      moved.value = std::bit_cast<uint64_t>(change);
    } else if (event.kind == Kind::kWakeup) {
      const Wakeup wakeup = event.as_wakeup();
      moved.value = std::bit_cast<uint64_t>(
          Wakeup{places_[wakeup.woken].track, moved_cpu(wakeup.target_cpu, place.first_cpu), wakeup.priority});
    }
    keys_->adapt(moved, place.source);
    if (dotnet_) dotnet_->adapt(moved);
    pass(moved, event, out);
  }
}

}  // namespace traceconv
