#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "converter/ir/reader.h"
#include "readers/ctf/function_names.h"
#include "readers/ctf/survey.h"
#include "readers/ctf/threads.h"

namespace traceconv::ctf {

// An event as the steps leave it.
struct Decoded {
  int64_t time_ns = 0;
  uint32_t event = 0;  // An index into Plan::events.
  uint32_t fields_at = 0;
  uint32_t fields_size = 0;
  uint16_t cpu = Event::kNoCpu;
};

// Turns the events of all streams, in time order, into rows: it knows who runs on each CPU, and which calls are open.
// System calls and interrupts stay records, which the writers of timelines pair as they do for any kernel trace.
class Timeline {
 public:
  // It settles what the trace's info says of samples and switches.
  Timeline(const std::vector<Stream>& streams, const Survey& survey, const std::string& recording, TraceBuilder& trace);

  void add(uint32_t stream, const Decoded& event, const char* fields);
  void add(const Gap& gap);

 private:
  struct Cpu {
    TrackId running = TrackId::kNone;
    int64_t first_tid = kUnknownId;  // Who runs until the first switch.
    TrackId lane = TrackId::kNone;
    TrackId interrupt_lane = TrackId::kNone;
    uint32_t open_handlers = 0;
  };
  struct Calls {
    std::vector<uint64_t> open;
    uint32_t stream = 0;  // That of its latest event.
  };

  void add_types(const Trace& source);
  Cpu& cpu(uint16_t number) { return cpus_[number == Event::kNoCpu ? 0 : number + 1]; }
  TrackId thread_of(const Meaning& meaning, const TaskFields& task, const Event& row, const char* fields);
  TrackId track_of(const Meaning& meaning, uint32_t stream, const Event& row, const char* fields);
  void describe_scheduling(const Meaning& meaning, const char* fields, Event& row);
  void describe_handler(const Meaning& meaning, Event& row, EventData& data);
  void describe_call(const Meaning& meaning, uint32_t stream, const char* fields, Event& row, EventData& data);
  void end_calls(TrackId thread, Calls& calls, size_t depth, int64_t time_ns);
  void add_stack(const Meaning& meaning, const char* fields, EventData& data);

  const std::vector<Stream>& streams_;
  const Survey& survey_;
  TraceBuilder& trace_;
  Threads threads_;
  FunctionNames function_names_;
  MemoryCharge charge_;
  std::vector<TypeId> types_;  // By event class.
  std::vector<Cpu> cpus_;      // The first is for events without one.
  std::vector<TrackId> stream_lanes_;
  std::map<TrackId, Calls> calls_;
  std::vector<FrameId> stack_;
};

}  // namespace traceconv::ctf
