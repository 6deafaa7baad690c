#include "readers/nettrace/threads.h"

namespace traceconv::nettrace {
namespace {

size_t cost_of(const ThreadEntry& entry) { return 2 * sizeof(entry) + entry.name.size() + entry.notes.memory(); }

// Restores what our writer noted about a track.
void apply_notes(const Notes& notes, Track& track) {
  track.kind = static_cast<TrackKind>(notes.choice(wire::kTrackKindKey, wire::kTrackKinds));
  if (notes.has(wire::kSourceTidKey)) track.tid = notes.number(wire::kSourceTidKey);
  if (track.kind == TrackKind::kThread && !track.tid) track.tid = 0;
  track.is_idle = notes.has(wire::kIdleKey);
  track.series = notes.text(wire::kSeriesKey);
  track.unit = notes.text(wire::kUnitKey);
  if (const std::optional<int64_t> cpu = notes.number(wire::kCpuKey)) track.cpu = static_cast<uint16_t>(*cpu);
}

}  // namespace

Threads::Threads(const Workspace& workspace, const FileHeader& header, Survey& survey)
    : catalog_(workspace.catalog), header_(header), survey_(survey), charge_(workspace.budget, "threads") {}

void Threads::declare(ThreadEntry entry) {
  remove(entry.index);
  charge_.set(entry_bytes_ += cost_of(entry));
  entries_.emplace(entry.index, std::move(entry));
}

void Threads::remove(uint64_t index) {
  if (const auto node = entries_.extract(index)) entry_bytes_ -= cost_of(node.mapped());
  bindings_.erase(index);
}

void Threads::forget() {
  entries_.clear();
  entry_bytes_ = 0;
  bindings_ = {};
}

const Threads::Binding* Threads::bind(const Row& row) {
  const ThreadEntry implied{.pid = header_.pid, .tid = static_cast<int64_t>(row.thread)};
  const auto declared = entries_.find(row.thread);
  if (header_.is_v6 && declared == entries_.end()) return nullptr;
  const ThreadEntry& entry = header_.is_v6 ? declared->second : implied;
  Binding binding = program_at(entry.pid, row.offset);
  binding.track = track_of(binding.program, entry, row.offset);
  return &(bindings_[row.thread] = binding);
}

TrackId Threads::of_task(int64_t kernel_tid, uint64_t offset) {
  const auto task = survey_.tasks.find(kernel_tid);
  if (task == survey_.tasks.end()) return TrackId::kNone;
  const ThreadEntry entry{.pid = task->second.pid, .tid = task->second.tid};
  return track_of(program_at(entry.pid, offset).program, entry, offset);
}

Threads::Binding Threads::program_at(int64_t pid, uint64_t offset) {
  survey_.current_program(pid);
  const std::vector<uint32_t>& programs = survey_.programs_of_pid[pid];
  const auto next = std::partition_point(programs.begin(), programs.end(), [&](uint32_t program) {
    return survey_.programs[program].first_offset <= offset;
  });
  return {.program = next[-1],
          .code = &survey_.programs[next[-1]],
          .end_offset = next == programs.end() ? UINT64_MAX : survey_.programs[*next].first_offset};
}

ProcessId Threads::process_of(uint32_t index, const ThreadEntry& entry, uint64_t offset) {
  if (processes_[index] != ProcessId::kNone) return processes_[index];
  Program& program = survey_.programs[index];
  if (header_.is_ours) program.process.pid = entry.notes.number(wire::kSourcePidKey).value_or(entry.pid);
  if (entry.notes.has(wire::kProcessNameKey)) {
    program.process.name = entry.notes.text(wire::kProcessNameKey);
    program.process.command_line = entry.notes.text(wire::kCommandLineKey);
  }
  if (program.parent_pid != 0 && survey_.programs_of_pid.contains(program.parent_pid)) {
    // After an exec, the parent is the program that had the same pid.
    const uint64_t before = program.first_offset != 0 ? program.first_offset - 1 : offset;
    program.process.parent = processes_[program_at(program.parent_pid, before).program];
  }
  return processes_[index] = catalog_.add(std::move(program.process));
}

TrackId Threads::track_of(uint32_t program, const ThreadEntry& entry, uint64_t offset) {
  Track track{.tid = entry.tid, .name = entry.name};
  if (header_.is_ours) apply_notes(entry.notes, track);
  const bool needs_process = track.kind == TrackKind::kThread || track.kind == TrackKind::kProcess || track.tid;
  if (needs_process || !entry.notes.has(wire::kSourcePidKey) || entry.notes.number(wire::kSourcePidKey)) {
    track.process = process_of(program, entry, offset);
  }
  if (header_.is_ours) return catalog_.add(std::move(track));
  // Other writers declare a thread again after each sequence point.
  TrackId& id = threads_[{program, entry.tid}];
  if (id != TrackId::kNone) return id;
  if (const auto name = survey_.thread_names.find({entry.pid, entry.tid}); name != survey_.thread_names.end()) {
    if (track.name.empty()) track.name = name->second;
    track.is_idle = entry.tid == 0;
  }
  return id = catalog_.add(std::move(track));
}

}  // namespace traceconv::nettrace
