// The survey of one block of a part. Blocks are scanned in parallel, each from a guess at its first record.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "readers/perf/task_log.h"
#include "readers/perf/window.h"

namespace traceconv::perf {

// Whole records, at least one of which is an event, that can be decoded on their own.
struct Segment {
  uint32_t part = 0;
  uint32_t size = 0;
  uint64_t begin = 0;
  uint64_t earliest = UINT64_MAX;  // The time of its earliest event.
  uint64_t latest = 0;
  // If all its events are samples of one event: how many, and that event's index. A cut need not decode them.
  uint32_t plain_samples = 0;
  uint32_t event = 0;
};

// The samples of one event, as far as they state their period.
struct Periods {
  uint64_t samples = 0;
  double total = 0;
  uint64_t time_ns = 0;  // That they stand for.
  int32_t last_tid = 0;
  uint64_t last_time = 0;
};

// What the rest of the reader needs to know about the events as a whole.
struct Tally {
  std::vector<uint32_t> sampled_events;  // Indexes, in no order and perhaps repeated.
  std::map<uint32_t, Periods> cycles;    // By event.
  std::map<uint32_t, uint64_t> skipped;  // By tracepoint: how often it fired without a sample.
  uint64_t latest = 0;
  uint32_t cpu_count = 0;  // More than every cpu number.
  uint64_t switch_records = 0;
  // Pairs of sched_switch in a row on one CPU: whether the thread that entered is the next to leave.
  uint64_t matched_switches = 0;
  uint64_t unmatched_switches = 0;
};

struct BlockSummary {
  enum class Stop : uint8_t {
    kEndOfBlock,
    kNoRecord,    // A search found none in the block.
    kDefinition,  // The record at `next` changes how later ones are read.
    kCompressed,
    kCut,
    kDamage,
  };

  uint64_t first = 0;
  uint64_t next = 0;
  Stop stop = Stop::kEndOfBlock;
  std::vector<Segment> segments;
  std::vector<uint64_t> side_records;  // The offsets of those that are not events.
  std::string side_bytes;              // Those records, one after the other.
  Sightings sightings;
  ScheduledTasks scheduled;
  Tally tally;
};

// Walks the records that start from `from` to before `end`. With `search`, `from` need not be the start of one.
void scan_block(const Recording& recording, Window& window, uint64_t from, uint64_t end, bool search,
                BlockSummary& summary);

}  // namespace traceconv::perf
