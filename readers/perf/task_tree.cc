#include "readers/perf/task_tree.h"

#include <algorithm>

namespace traceconv::perf {
namespace {

// Every thread is also listed under this pid, for sched_switch, which gives only a tid.
constexpr int32_t kAnyPid = INT32_MIN;
// Lists the tasks outside the recorder's pid namespace, whose numbers may also be in use inside it.
constexpr int32_t kOuterPid = INT32_MIN + 1;

// So that what is added for each key does not depend on the order of a hash table.
template <typename Map, typename KeyOf>
auto sorted_keys(const Map& map, KeyOf key_of) {
  PagedArray<decltype(key_of(map.begin()->key))> keys;
  for (const auto& entry : map) keys.push_back(key_of(entry.key));
  std::sort(keys.begin(), keys.end());
  return keys;
}

// The first lifetime also stands for all earlier moments.
size_t life_at(const PagedVector<ThreadLife*>& lives, Moment moment) {
  const auto has_begun = [moment](const ThreadLife* life) { return life->start <= moment; };
  return std::partition_point(lives.begin() + 1, lives.end(), has_begun) - lives.begin() - 1;
}

}  // namespace

TaskTree::TaskTree(const TaskLog& log, bool is_timed) : log_(log), is_timed_(is_timed) {
  replay_all();
  for (const uint64_t key : sorted_keys(log.sightings, [](PidAndTid ids) { return thread_key(ids.first, ids.second); }))
    add_sighting(key, is_timed ? *log.sightings.find(ids_in(key)) : Sighting{0, kNever});
  for (const auto& entry : log.scheduled) is_in_namespace_ = is_in_namespace_ || entry.value.has_other_ids;
  for (const int32_t tid : sorted_keys(log.scheduled, [](int32_t tid) { return tid; }))
    add_scheduled(tid, *log.scheduled.find(tid));
}

void TaskTree::replay_all() {
  const PagedArray<TaskRecord>& records = log_.records;
  const auto is_earlier = [](const TaskRecord& a, const TaskRecord& b) { return a.time < b.time; };
  if (!is_timed_ || std::is_sorted(records.begin(), records.end(), is_earlier)) {
    for (const TaskRecord& record : records) replay(record);
    return;
  }
  PagedArray<std::pair<uint64_t, uint32_t>> times;
  for (const TaskRecord& record : records) times.push_back({record.time, times.size()});
  std::sort(times.begin(), times.end());
  for (const auto& [time, index] : times) replay(records[index]);
}

void TaskTree::replay(const TaskRecord& record) {
  switch (record.action) {
    case TaskRecord::Action::kFork:
      return fork(record);
    case TaskRecord::Action::kExit:
      return exit(record);
    case TaskRecord::Action::kExec:
      return exec(record);
    case TaskRecord::Action::kRename:
      return rename(current_thread(record.pid, record.tid, moment_of(record)), log_.texts[record.text]);
    case TaskRecord::Action::kMap:
      return current_process(record.pid).maps.push_back(&record);
    case TaskRecord::Action::kKernelMap:
    case TaskRecord::Action::kKernelSymbol:
      return kernel_records.push_back(&record);
    case TaskRecord::Action::kPidNamespace:
      return enter_namespace(record);
  }
}

void TaskTree::fork(const TaskRecord& record) {
  const Moment moment = moment_of(record);
  const bool is_new_process = record.pid != record.parent_pid;
  if (record.is_made_up) {
    const ProcessLife* parent = is_new_process && record.parent_pid > 0 ? &current_process(record.parent_pid) : nullptr;
    ProcessLife& process = *current_thread(record.pid, record.tid, moment).process;
    if (parent != nullptr && parent->index < process.index) process.parent = parent;
    return;
  }
  const ThreadLife& forker = current_thread(record.parent_pid, record.parent_tid, moment);
  ProcessLife& parent = *forker.process;
  ProcessLife& process = is_new_process ? new_process(record.pid, moment) : parent;
  if (is_new_process) {
    process.parent = &parent;
    process.pid_namespace = parent.pid_namespace;
    process.inherited_from = parent.maps.empty() ? parent.inherited_from : &parent;
    process.inherited_count = parent.maps.empty() ? parent.inherited_count : parent.maps.size();
  }
  rename(new_thread(process, record.tid, moment), forker.name);
}

void TaskTree::exec(const TaskRecord& record) {
  const ProcessLife& before = current_process(record.pid);
  ProcessLife& after = new_process(record.pid, moment_of(record));
  after.parent = before.parent;
  after.pid_namespace = before.pid_namespace;
  after.namespace_pid = before.namespace_pid;
  rename(new_thread(after, record.tid, moment_of(record)), log_.texts[record.text]);
}

void TaskTree::exit(const TaskRecord& record) {
  ThreadLife& thread = current_thread(record.pid, record.tid, moment_of(record));
  if (std::exchange(thread.has_exited, true)) return;
  ProcessLife& process = *thread.process;
  process.main_thread_exited = process.main_thread_exited || record.tid == record.pid;
  if (--process.live_threads == 0 && process.main_thread_exited) process.end = moment_of(record);
}

void TaskTree::rename(ThreadLife& thread, std::string_view name) {
  thread.name = name;
  if (thread.tid == thread.process->pid) thread.process->name = name;
}

// The record has no inner pid, but the child whose fork makes a namespace is its number 1.
void TaskTree::enter_namespace(const TaskRecord& record) {
  ProcessLife& process = current_process(record.pid);
  if (record.inode == 0) return;
  const bool is_new = !std::exchange(pid_namespaces_[record.inode], true);
  if (is_new && process.start && process.pid_namespace != 0) process.namespace_pid = 1;
  process.pid_namespace = record.inode;
}

void TaskTree::add_sighting(uint64_t key, Sighting sighting) {
  if (threads_by_key_.find(ids_in(key)) == nullptr) new_thread(process_at(pid_in(key), sighting.first), tid_in(key), 0);
  const PagedVector<ThreadLife*>& lives = threads_by_key_[ids_in(key)];
  const size_t last = life_at(lives, sighting.last);
  for (size_t i = life_at(lives, sighting.first); i <= last; ++i) {
    ProcessLife& process = *lives[i]->process;
    process.has_events = true;
    process.last_event = std::max(process.last_event, i < last ? lives[i + 1]->start : sighting.last);
  }
  // A task is still sampled while it exits.
  std::optional<Moment>& end = lives[last]->process->end;
  if (end && sighting.last <= kInt64Max) end = std::max(*end, sighting.last);
}

void TaskTree::add_scheduled(int32_t tid, const ScheduledTask& task) {
  const uint64_t key = key_of_kernel_tid(tid);
  if (threads_by_key_.find(ids_in(key)) == nullptr) {
    ProcessLife& process = pid_in(key) == kOuterPid ? unlisted_process(tid, {}) : current_process(tid);
    threads_by_key_[ids_in(key)] = {&unlisted_thread(process, tid, 0)};
  }
  ThreadLife& thread = *threads_by_key_[ids_in(key)].back();
  if (thread.name.empty()) rename(thread, task.name);
}

uint64_t TaskTree::key_of_kernel_tid(int32_t tid) const {
  if (!is_in_namespace_ || tid == 0) return thread_key(kAnyPid, tid);
  const ScheduledTask* task = log_.scheduled.find(tid);
  const uint64_t outer = thread_key(kOuterPid, tid);
  return task != nullptr ? task->sampled_as.value_or(outer) : outer;
}

TaskTree::Found TaskTree::find(uint64_t key, Moment moment) const {
  const PagedVector<ThreadLife*>* found = threads_by_key_.find(ids_in(key));
  if (found == nullptr) return {};
  const PagedVector<ThreadLife*>& lives = *found;
  const size_t at = life_at(lives, moment);
  return {lives[at], {at == 0 ? 0 : lives[at]->start, at + 1 < lives.size() ? lives[at + 1]->start : kNever}};
}

ProcessLife& TaskTree::unlisted_process(int32_t pid, std::optional<Moment> start) {
  processes.push_back({.pid = pid, .start = start, .index = processes.size()});
  return processes.back();
}

ThreadLife& TaskTree::unlisted_thread(ProcessLife& process, int32_t tid, Moment start) {
  threads.push_back({.tid = tid, .process = &process, .start = start, .index = threads.size()});
  ++process.live_threads;
  if (process.pid == 0 && tid == 0) rename(threads.back(), "swapper");
  return threads.back();
}

ProcessLife& TaskTree::new_process(int32_t pid, std::optional<Moment> start) {
  PagedVector<ProcessLife*>& lives = processes_by_pid_[pid];
  if (!lives.empty() && !lives.back()->end) lives.back()->end = start;
  return *lives.emplace_back(&unlisted_process(pid, start));
}

ThreadLife& TaskTree::new_thread(ProcessLife& process, int32_t tid, Moment start) {
  ThreadLife& thread = unlisted_thread(process, tid, start);
  for (const int32_t pid : {process.pid, kAnyPid}) {
    PagedVector<ThreadLife*>& lives = threads_by_key_[{pid, tid}];
    if (lives.empty() || lives.back()->start <= start) lives.push_back(&thread);
  }
  return thread;
}

ProcessLife& TaskTree::current_process(int32_t pid) { return process_at(pid, kNever); }

ProcessLife& TaskTree::process_at(int32_t pid, Moment moment) {
  const PagedVector<ProcessLife*>* lives = processes_by_pid_.find(pid);
  if (lives == nullptr) return new_process(pid, std::nullopt);
  const auto has_begun = [moment](const ProcessLife* life) { return life->start.value_or(0) <= moment; };
  return *std::partition_point(lives->begin() + 1, lives->end(), has_begun)[-1];
}

ThreadLife& TaskTree::current_thread(int32_t pid, int32_t tid, Moment moment) {
  ProcessLife& process = current_process(pid);
  const PagedVector<ThreadLife*>* lives = threads_by_key_.find({pid, tid});
  if (lives != nullptr && lives->back()->process == &process) return *lives->back();
  return new_thread(process, tid, moment);
}

}  // namespace traceconv::perf
