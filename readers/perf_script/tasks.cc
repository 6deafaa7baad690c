#include "readers/perf_script/tasks.h"

#include <algorithm>

#include "converter/base/text/text.h"
#include "readers/perf_script/loss_kinds.h"

namespace traceconv::perf_script {

Tasks::Tasks(MemoryBudget& budget) : charge_(budget, "threads without ids") {
  threads_.grow_to(1);
  processes_.grow_to(1);
}

uint32_t Tasks::own(const TaskName& task, std::string_view name, bool is_sample) {
  if (task.tid == kNoId && name.empty()) return kNone;
  TaskName numbered = task;
  if (task.tid == kNoId) {
    numbered.tid = static_cast<int32_t>(names_without_ids_.add(name).index + 1);
    charge_.set(names_without_ids_.memory());
  }
  uint32_t thread = current_thread(numbered);
  if (seems_to_exec(thread, name, is_sample)) {
    const uint8_t earlier = threads_[thread].guessed_execs;
    thread = exec(thread, std::nullopt);
    threads_[thread].guessed_execs = earlier + 1;
  }
  threads_[thread].has_events = threads_[thread].is_used = true;
  threads_[thread].alias = kNone;
  if (!name.empty()) rename(thread, name);
  return thread;
}

// Without side records, only a new name shows that a process runs another program, and a shell's samples must not count
// for the command that it becomes. A thread that may not be the main one keeps its track for the sake of its
// tracepoints.
bool Tasks::seems_to_exec(uint32_t thread, std::string_view name, bool is_sample) const {
  constexpr uint8_t kMaxGuessedExecs = 16;
  const ThreadLife& life = threads_[thread];
  return life.name != name && !has_task_records_ && life.has_events && !name.empty() && !life.name.empty() &&
         life.tid > 0 && life.tid == processes_[life.process].process.pid && (life.is_pid_known || is_sample) &&
         life.guessed_execs < kMaxGuessedExecs;
}

uint32_t Tasks::exec(uint32_t thread, std::optional<int64_t> time_ns) {
  const ThreadLife& before = threads_[thread];
  const uint32_t after = new_process(static_cast<int32_t>(processes_[before.process].process.pid), time_ns);
  processes_[after].parent = processes_[before.process].parent;
  return new_thread(before.tid, after, before.is_pid_known);
}

uint32_t Tasks::other(const TaskName& task, std::string_view name) {
  if (task.tid == kNoId) return kNone;
  const uint32_t thread = current_thread(task);
  threads_[thread].is_used = true;
  if (threads_[thread].name.empty()) rename(thread, task.tid == 0 ? "swapper" : name);
  return thread;
}

void Tasks::add_alias(uint32_t outer, uint32_t thread) {
  if (!threads_[outer].has_events) threads_[outer].alias = thread;
}

void Tasks::apply_side_record(const ParsedRow& parsed, std::string_view name) {
  const TaskName& task = parsed.task;
  const int64_t time_ns = parsed.row.time_ns;
  has_task_records_ = has_task_records_ || parsed.row.form != RowForm::kMap;
  if (parsed.row.form == RowForm::kFork) return fork(parsed);
  const uint32_t thread = current_thread(task);
  ProcessLife& life = processes_[threads_[thread].process];
  if (parsed.row.form == RowForm::kRename) {
    rename(thread, name);
  } else if (parsed.row.form == RowForm::kExec) {
    rename(exec(thread, time_ns), name);
  } else if (parsed.row.form == RowForm::kMap) {
    life.process.mappings.push_back({time_ns, static_cast<MappingId>(parsed.row.detail)});
  }
}

// perf lists the tasks that were there before it as forks at time 0.
void Tasks::fork(const ParsedRow& parsed) {
  const TaskName& child = parsed.task;
  if (parsed.row.time_ns == 0) {
    current_thread(child);
    return;
  }
  const uint32_t parent = current_thread(parsed.other);
  uint32_t process = threads_[parent].process;
  if (child.pid != parsed.other.pid) {
    process = new_process(child.pid, parsed.row.time_ns);
    processes_[process].parent = threads_[parent].process;
  }
  rename(new_thread(child.tid, process, true), threads_[parent].name);
}

// Until its pid is known, a thread is the main one of a process of its own.
uint32_t Tasks::current_thread(const TaskName& task) {
  const bool has_pid = task.pid != kNoId;
  if (const uint32_t* found = by_tid_.find(task.tid)) {
    ThreadLife& life = threads_[*found];
    if (has_pid && !std::exchange(life.is_pid_known, true)) life.process = current_process(task.pid);
    if (!has_pid || processes_[life.process].process.pid == task.pid) return *found;
  }
  return new_thread(task.tid, current_process(has_pid ? task.pid : task.tid), has_pid);
}

uint32_t Tasks::current_process(int32_t pid) {
  const uint32_t* found = by_pid_.find(pid);
  return found != nullptr ? *found : new_process(pid, std::nullopt);
}

uint32_t Tasks::new_thread(int32_t tid, uint32_t process, bool is_pid_known) {
  threads_.push_back({.tid = tid, .process = process, .is_pid_known = is_pid_known});
  return by_tid_[tid] = threads_.size() - 1;
}

uint32_t Tasks::new_process(int32_t pid, std::optional<int64_t> start_ns) {
  uint32_t& current = by_pid_[pid];
  if (current != kNone) processes_[current].process.end_ns = start_ns;
  processes_.push_back({.process = {.pid = pid, .start_ns = start_ns}});
  return current = processes_.size() - 1;
}

void Tasks::rename(uint32_t thread, std::string_view name) {
  PagedString& known = threads_[thread].name;
  if (known != name) known = name;
}

void Tasks::add_to_catalog(TraceBuilder& trace, TrackId first_embedded, int64_t shift_ns) {
  Catalog& catalog = trace.catalog;
  trace.losses.add(kNoThreadIds, names_without_ids_.size());
  for (uint32_t id = index_of(first_embedded); id < catalog.track_limit(); ++id) {
    const Track& track = catalog[TrackId{id}];
    const uint32_t* thread = by_tid_.find(static_cast<int32_t>(track.tid.value_or(kNoId)));
    const uint32_t* process = by_pid_.find(static_cast<int32_t>(catalog[track.process].pid));
    if (track.kind != TrackKind::kThread || track.is_idle) continue;
    if (process != nullptr) processes_[*process].id = track.process;
    if (thread != nullptr) threads_[*thread].track = TrackId{id};
  }

  for (ThreadLife& thread : threads_) {
    ProcessLife& life = processes_[thread.process];
    thread.is_used = thread.is_used && thread.alias == kNone;
    life.is_used = life.is_used || thread.is_used;
    if (thread.tid == life.process.pid || life.process.name.empty()) life.process.name = repair_utf8(thread.name);
  }
  for (ProcessLife& life : processes_) {
    Process& process = life.process;
    if (life.id != ProcessId::kNone && catalog[life.id].name.empty()) catalog.edit(life.id).name = process.name;
    if (!life.is_used || life.id != ProcessId::kNone) continue;
    process.parent = processes_[life.parent].id;
    if (process.start_ns) process.start_ns = saturating_add(*process.start_ns, shift_ns);
    if (process.end_ns) process.end_ns = saturating_add(*process.end_ns, shift_ns);
    for (MappingChange& change : process.mappings) change.time_ns = saturating_add(change.time_ns, shift_ns);
    std::ranges::stable_sort(process.mappings, {}, &MappingChange::time_ns);
    life.id = catalog.add(std::move(process));
  }
  for (ThreadLife& thread : threads_) {
    if (!thread.is_used) continue;
    const ProcessId process = processes_[thread.process].id;
    if (thread.track == TrackId::kNone) {
      const bool is_idle = thread.tid == 0 && catalog[process].pid == 0;
      thread.track = catalog.add(Track{.process = process, .tid = thread.tid, .is_idle = is_idle});
    }
    if (!thread.name.empty()) catalog.edit(thread.track).name = repair_utf8(thread.name);
  }
}

}  // namespace traceconv::perf_script
