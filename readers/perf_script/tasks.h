// The threads and processes of the text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "converter/base/paged/number_map.h"
#include "converter/base/string_index.h"
#include "converter/ir/reader.h"
#include "readers/perf_script/rows.h"

namespace traceconv::perf_script {

class Tasks {
 public:
  static constexpr uint32_t kNone = 0;

  explicit Tasks(MemoryBudget& budget);

  // These two give a thread. A record's own task has its latest name; another may have an old or a shortened one.
  uint32_t own(const TaskName& task, std::string_view name, bool is_sample);
  uint32_t other(const TaskName& task, std::string_view name);
  // Tracepoints call `thread` by a number from outside its pid namespace.
  void add_alias(uint32_t outer, uint32_t thread);
  void apply_side_record(const ParsedRow& parsed, std::string_view name);

  // Threads of an embedded trace, from `first_embedded` on, keep their tracks.
  void add_to_catalog(TraceBuilder& trace, TrackId first_embedded, int64_t shift_ns);
  TrackId track(uint32_t thread) const { return threads_[resolved(thread)].track; }
  bool has_events(uint32_t thread) const { return threads_[resolved(thread)].has_events; }

 private:
  struct ThreadLife {
    int32_t tid = 0;
    uint32_t process = kNone;
    PagedString name{};
    bool is_pid_known = false;
    bool has_events = false;
    bool is_used = false;
    uint8_t guessed_execs = 0;
    uint32_t alias = kNone;
    TrackId track = TrackId::kNone;
  };
  struct ProcessLife {
    Process process{};
    uint32_t parent = kNone;
    bool is_used = false;
    ProcessId id = ProcessId::kNone;
  };

  uint32_t resolved(uint32_t thread) const { return threads_[thread].alias != kNone ? threads_[thread].alias : thread; }
  uint32_t current_thread(const TaskName& task);
  uint32_t current_process(int32_t pid);
  uint32_t new_thread(int32_t tid, uint32_t process, bool is_pid_known);
  uint32_t new_process(int32_t pid, std::optional<int64_t> start_ns);
  void rename(uint32_t thread, std::string_view name);
  uint32_t exec(uint32_t thread, std::optional<int64_t> time_ns);
  bool seems_to_exec(uint32_t thread, std::string_view name, bool is_sample) const;
  void fork(const ParsedRow& parsed);

  MemoryCharge charge_;
  PagedArray<ThreadLife> threads_;
  PagedArray<ProcessLife> processes_;
  NumberMap<int32_t, uint32_t> by_tid_;
  NumberMap<int32_t, uint32_t> by_pid_;
  StringIndex names_without_ids_;
  bool has_task_records_ = false;
};

}  // namespace traceconv::perf_script
