#pragma once

#include "converter/ir/reader.h"
#include "readers/nettrace/threads.h"
#include "readers/nettrace/tracepoints.h"

namespace traceconv::nettrace {

// Makes switches and wakeups of one_collect's scheduler tracepoints.
//
// A recording of some processes has the switches by which their threads leave a CPU, but those by which they return
// belong to other threads. A thread's next event then tells that it is back.
class Scheduling {
 public:
  Scheduling(TraceBuilder& trace, const FileHeader& header, Threads& threads)
      : trace_(trace), threads_(threads), half_interval_ns_(std::max<int64_t>(header.sample_interval_ns / 2, 0)) {}

  // Takes every event before it is added, and may add the return of its thread.
  void note_running(const Event& event, bool is_sample) {
    if (has_switches_) add_return(event, is_sample);
  }
  // Gives the event its kind and value, and takes the padding off the payload.
  void mark(SchedEvent kind, std::string_view& payload, uint64_t offset, Event& event);

  bool has_switches() const { return has_switches_; }
  // How much earlier than its row an added event may be.
  int64_t lead_ns() const { return half_interval_ns_; }
  void finish();

 private:
  void add_return(const Event& event, bool is_sample);

  TraceBuilder& trace_;
  Threads& threads_;
  int64_t half_interval_ns_;
  bool has_switches_ = false;
  IdMap<TrackId, std::optional<int64_t>> left_ns_;  // Of the threads that are off the CPU.
  std::map<uint16_t, int64_t> last_switch_ns_;      // By CPU.
  TypeId return_type_ = TypeId::kNone;
  uint64_t returns_ = 0;
};

}  // namespace traceconv::nettrace
