// The lifetimes of processes and threads, worked out by replaying the task log in time order.
#pragma once

#include <optional>
#include <vector>

#include "readers/perf/range_history.h"
#include "readers/perf/task_log.h"

namespace traceconv::perf {

struct ProcessLife {
  int32_t pid = 0;
  std::string_view name{};
  const ProcessLife* parent = nullptr;
  std::optional<Moment> start{};
  std::optional<Moment> end{};
  std::optional<int64_t> namespace_pid{};
  uint64_t pid_namespace = 0;
  uint32_t live_threads = 0;
  bool main_thread_exited = false;
  bool has_events = false;
  Moment last_event = 0;  // None is later.

  // A fork gives it the first `inherited_count` of `inherited_from->maps`, and what that process inherited.
  const ProcessLife* inherited_from = nullptr;
  size_t inherited_count = 0;
  PagedVector<const TaskRecord*> maps{};

  uint32_t index = 0;
};

struct ThreadLife {
  int32_t tid = 0;
  ProcessLife* process = nullptr;
  std::string_view name{};
  Moment start = 0;
  bool has_exited = false;
  uint32_t index = 0;
};

// Points into the log.
class TaskTree {
 public:
  struct Found {
    const ThreadLife* thread = nullptr;
    Interval moments;
  };

  TaskTree(const TaskLog& log, bool is_timed);

  Moment moment_of(const TaskRecord& record) const { return is_timed_ ? record.time : record.position; }
  bool is_timed() const { return is_timed_; }

  // These find every thread that the survey saw. Safe on any thread.
  Found find(uint64_t key, Moment moment) const;
  // The thread_key() under which to find a thread that sched_switch names.
  uint64_t key_of_kernel_tid(int32_t tid) const;

  PagedArray<ProcessLife> processes;
  PagedArray<ThreadLife> threads;
  std::vector<const TaskRecord*> kernel_records;

 private:
  void replay_all();
  void replay(const TaskRecord& record);
  void fork(const TaskRecord& record);
  void exec(const TaskRecord& record);
  void exit(const TaskRecord& record);
  void rename(ThreadLife& thread, std::string_view name);
  void enter_namespace(const TaskRecord& record);
  void add_sighting(uint64_t key, Sighting sighting);
  void add_scheduled(int32_t tid, const ScheduledTask& task);

  ProcessLife& unlisted_process(int32_t pid, std::optional<Moment> start);
  ThreadLife& unlisted_thread(ProcessLife& process, int32_t tid, Moment start);
  ProcessLife& new_process(int32_t pid, std::optional<Moment> start);
  ThreadLife& new_thread(ProcessLife& process, int32_t tid, Moment start);
  ProcessLife& current_process(int32_t pid);
  ProcessLife& process_at(int32_t pid, Moment moment);
  ThreadLife& current_thread(int32_t pid, int32_t tid, Moment moment);

  const TaskLog& log_;
  bool is_timed_;
  bool is_in_namespace_ = false;  // Tracepoints and samples number threads differently.
  // Both in order of start.
  NumberMap<int32_t, PagedVector<ProcessLife*>> processes_by_pid_;
  NumberMap<PidAndTid, PagedVector<ThreadLife*>> threads_by_key_;
  NumberMap<uint64_t, bool> pid_namespaces_;
};

}  // namespace traceconv::perf
