#include "app/pipeline/stages/merge_processes.h"

#include <algorithm>
#include <map>

#include "app/pipeline/merge_clocks.h"
#include "converter/base/hash.h"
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
  return a.format != b.format && first.first_ns <= second.last_ns && second.first_ns <= first.last_ns;
}

// Gives out pids or tids so that no two machines have the same one.
class MachineNumbers {
 public:
  int64_t number_for(uint32_t machine, int64_t number) {
    // Above Linux's highest pid, and round, so that the original stays readable.
    constexpr uint64_t kStep = 10'000'000;
    const auto [given, is_new] = given_.try_emplace({machine, number}, number);
    if (!is_new) return given->second;
    if (owners_.contains(number)) given->second = static_cast<int64_t>(static_cast<uint64_t>(number) + kStep * machine);
    while (!owners_.try_emplace(given->second, machine).second)
      given->second = static_cast<int64_t>(static_cast<uint64_t>(given->second) + kStep);
    return given->second;
  }

 private:
  std::map<std::pair<uint32_t, int64_t>, int64_t> given_;
  std::map<int64_t, uint32_t> owners_;
};

void renumber(int64_t& number, int64_t to, std::string_view key, std::string& attributes) {
  if (number == to) return;
  Buffer arg;
  add_arg(arg, key).integer(std::exchange(number, to));
  attributes += arg.view();
}

// The processes and threads of the sources so far.
class Population {
 public:
  explicit Population(const Workspace& workspace) : catalog_(workspace.catalog), losses_(workspace.losses) {}

  // `first` is the first process of the same source, and `span` is that source's.
  void add(ProcessId id, uint32_t machine, uint32_t first, const TimeSpan& span) {
    Process& process = catalog_.edit(id);
    const int64_t pid = pids_.number_for(machine, process.pid);
    if (pid != process.pid) losses_.add(kKeptApart);
    renumber(process.pid, pid, kOriginalPid, process.attributes);
    const TimeSpan life{process.start_ns.value_or(span.first_ns), process.end_ns.value_or(span.last_ns)};
    std::vector<ProcessId>& same_pid = by_pid_[pid];
    joined_[id] = longest_overlap(same_pid, first, life);
    if (joined_[id] == ProcessId::kNone) {
      joined_[id] = id;
      same_pid.push_back(id);
    } else if (Process& known = catalog_.edit(joined_[id]); known.name.empty()) {
      known.name = process.name;
    }
  }

  const IdMap<ProcessId, ProcessId>& joined() const { return joined_; }

  // Returns the track that stands for it. `first` is the first track of the same source.
  TrackId add(TrackId id, uint32_t machine, uint32_t first) {
    Track& track = catalog_.edit(id);
    track.process = joined_[track.process];
    if (!track.tid) return id;
    renumber(*track.tid, tids_.number_for(machine, *track.tid), kOriginalTid, track.attributes);
    if (track.kind != TrackKind::kThread) return id;
    const TrackId known = threads_.try_emplace({track.process, *track.tid}, id).first->second;
    if (index_of(known) >= first) return id;
    if (catalog_[known].name.empty()) catalog_.edit(known).name = track.name;
    return known;
  }

 private:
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
};

uint16_t moved_cpu(uint16_t cpu, uint32_t first_cpu) {
  return static_cast<uint16_t>(std::min<uint32_t>(cpu + first_cpu, Event::kNoCpu));
}

}  // namespace

void ProcessMerge::plan(const Workspace& workspace, std::span<const Source> sources, bool same_machine) {
  std::vector<std::pair<const Source*, uint32_t>> machines;  // Each one's first source and first CPU.
  uint32_t cpus = 0;
  Population population(workspace);
  uint32_t first_process = 1;
  uint32_t first_track = 1;
  for (const Source& source : sources) {
    uint32_t machine = 0;
    while (machine < machines.size() && !same_machine && !share_a_machine(*machines[machine].first, source)) ++machine;
    if (machine == machines.size()) machines.emplace_back(&source, cpus);
    const uint32_t first_cpu = machines[machine].second;
    cpus = std::min<uint32_t>(std::max(cpus, first_cpu + source.info.cpu_count), Event::kNoCpu);
    for (uint32_t i = first_process; i < source.process_limit; ++i) {
      population.add(ProcessId{i}, machine, first_process, source.span.shifted(source.offset_ns));
    }
    for (uint32_t i = first_track; i < source.track_limit; ++i) {
      places_[TrackId{i}] = {population.add(TrackId{i}, machine, first_track), machine, first_cpu};
      if (std::optional<uint32_t>& cpu = workspace.catalog.edit(TrackId{i}).cpu) *cpu += first_cpu;
    }
    first_process = source.process_limit;
    first_track = source.track_limit;
  }
  workspace.catalog.info.cpu_count = cpus;
  if (dotnet_.emplace(workspace, sources, population.joined()).empty()) dotnet_.reset();
}

Event ProcessMerge::merged(const Event& event) {
  const Place place = places_[event.track];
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
  } else if (event.kind >= Kind::kAsyncBegin && event.kind <= Kind::kAsyncInstant && place.machine != 0) {
    moved.value = hash_pair(event.value, place.machine);
  }
  if (dotnet_) dotnet_->adapt(moved);
  return moved;
}

}  // namespace traceconv
