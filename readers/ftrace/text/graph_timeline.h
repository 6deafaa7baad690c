#pragma once

#include <cstdint>
#include <vector>

#include "converter/ir/reader.h"
#include "readers/ftrace/tasks.h"
#include "readers/ftrace/text/line_parser.h"

namespace traceconv::ftrace {

// Supplies what function_graph text leaves out. By default its lines have no time and no task; and where they have a
// time, it is too coarse for the durations beside it, so that calls would overlap.
class GraphTimeline {
 public:
  GraphTimeline(TraceBuilder& trace, Tasks& tasks)
      : trace_(trace), tasks_(tasks), charge_(trace.budget, "open calls") {}

  void switch_task(const TextLine& line);
  // For a line that names no task: the one that runs on the CPU.
  TrackId track_on(uint16_t cpu);
  // The time of any event, which has been given `track`.
  int64_t time_of(const TextLine& line, TrackId track);

 private:
  struct Cpu {
    TrackId track = TrackId::kNone;
    bool knows_task = false;
    int64_t now_ns = 0;
  };
  struct Thread {
    int64_t busy_until_ns = 0;
    std::vector<int64_t> entered_ns;  // Of the open calls, if their lines had no time.
  };

  Cpu& cpu_state(uint16_t cpu);

  TraceBuilder& trace_;
  Tasks& tasks_;
  MemoryCharge charge_;
  std::vector<Cpu> cpus_;
  IdMap<TrackId, Thread> threads_;
};

}  // namespace traceconv::ftrace
