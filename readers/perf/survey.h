// The first pass. File order is not time order, so a sample can only be decoded once all mappings are known.
#pragma once

#include "converter/ir/workspace.h"
#include "readers/perf/block_scan.h"

namespace traceconv::perf {

struct Survey {
  explicit Survey(MemoryBudget& budget) : charge(budget, "segments of perf records") {}

  std::vector<Segment> segments;         // By earliest time.
  std::vector<bool> has_samples;         // For each event.
  std::map<uint32_t, Periods> cycles;    // By event.
  std::map<uint32_t, uint64_t> skipped;  // As in Tally.
  uint64_t latest = 0;                   // The time of the last event.
  uint64_t lost_events = 0;
  bool has_switch_records = false;
  // Whether sched_switch was recorded for whole CPUs. Recorded for some processes, it misses most of their returns.
  bool sees_every_switch = false;
  MemoryCharge charge;
};

// Also completes `recording` with the metadata that is among the records, and fills `log`.
Survey survey_records(Recording& recording, TaskLog& log, const Workspace& workspace);

}  // namespace traceconv::perf
