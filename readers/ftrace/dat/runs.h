// Runs of pages: the units in which trace.dat is read, in parallel.
#pragma once

#include <cstdint>
#include <vector>

#include "readers/ftrace/dat/dat_file.h"

namespace traceconv::ftrace {

// Whole pages, or whole compressed chunks, that follow one another in one stream.
struct Run {
  const Stream* stream = nullptr;
  uint64_t offset = 0;
  uint64_t size = 0;

  // What the survey finds.
  int64_t first_ns = kInt64Min;  // No row of the run is earlier.
  uint8_t leading_stacks = 0;    // Stack records at its start that belong to the last event of the run before.
  bool has_switches = false;
  bool has_wakeups = false;
  bool has_calls = false;  // Of the function_graph tracer.
};

// The runs of all streams, a stream at a time. Counts data that the file promises and does not have.
std::vector<Run> plan_runs(const Input& input, const std::vector<Stream>& streams, ByteOrder order, Losses& losses);

// Loads runs into a buffer that it reuses.
class RunLoader {
 public:
  // The plain bytes, without any chunk that is damaged. Those are counted if `losses` is given.
  std::string_view load(const Input& input, const Run& run, ByteOrder order, Losses* losses);

 private:
  Buffer stored_;
  Buffer plain_;
};

}  // namespace traceconv::ftrace
