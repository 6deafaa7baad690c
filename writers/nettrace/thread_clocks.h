// What PerfView's CPU Stacks and Thread Time need to know about a thread, and a source need not say.
#pragma once

#include <array>
#include <optional>

#include "converter/ir/event.h"
#include "converter/ir/workspace.h"

namespace traceconv::nettrace_writer {

// Whether the samples measure CPU time, which PerfView takes to be in milliseconds.
bool measures_time(const RecordType& type);

// For the ordered thread.
class ThreadClocks {
 public:
  // TraceEvent keeps a cpu number in a byte.
  static constexpr uint32_t kCpuLimit = 256;
  // Whether cpu() may give numbers up to kCpuLimit, whatever the machine had.
  static bool needs_stand_ins(const Workspace& workspace);

  explicit ThreadClocks(const Workspace& workspace);

  // The whole milliseconds that a sample of a type that measures_time() adds. The rest is carried to the thread's next.
  uint64_t milliseconds(const Event& sample, const Metric& metric);

  // Thread Time takes a sample for the end of whatever else ran on its cpu, and an unknown cpu for cpu 0. So a thread
  // without a number gets one that no other running thread has.
  uint32_t cpu(const Event& event) {
    return event.cpu != Event::kNoCpu || !needs_stand_ins_ ? event.cpu : stand_in(event.track);
  }

  // True the first time for each thread.
  bool starts_running(TrackId track) { return !std::exchange(threads_[track].has_run, true); }

 private:
  struct Thread {
    int32_t carried_ns = 0;  // Less than a millisecond, either way.
    uint8_t stand_in = 0;
    bool has_run = false;
  };
  struct StandIn {
    TrackId holder = TrackId::kNone;
    bool is_in_use = false;
  };

  uint32_t stand_in(TrackId track);

  bool needs_stand_ins_;
  uint32_t real_cpus_;
  uint32_t first_stand_in_;
  uint32_t next_stand_in_;
  std::array<StandIn, kCpuLimit> stand_ins_{};
  IdMap<TrackId, Thread> threads_;
  int64_t carried_ns_ = 0;  // By all threads.
  const Metric* last_metric_ = nullptr;
  std::optional<int64_t> last_unit_ns_;
};

}  // namespace traceconv::nettrace_writer
