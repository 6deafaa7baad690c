// Turns a profile that has been read into rows.
#pragma once

#include <cstdint>

#include "converter/ir/reader.h"
#include "readers/common/json/number_columns.h"
#include "readers/v8/call_tree.h"

namespace traceconv::v8 {

struct SampleColumns {
  json::NumberColumn leaves;
  json::NumberColumn times;  // In microseconds.
  bool has_deltas = false;   // Each time counts from the one before, and the first from `start_ns`.
  int64_t start_ns = 0;
};

// A sample weighs the time until the next, as V8Profile has it.
void add_timed_samples(TraceBuilder& trace, const CallTree& tree, const json::NumberColumns& columns,
                       const SampleColumns& samples);

// For a CPU profile without times: counts its samples, or if it lists none, takes each node's own count.
void add_counted_samples(TraceBuilder& trace, const CallTree& tree, const json::NumberColumns& columns,
                         const json::NumberColumn& leaves);

void add_live_bytes(TraceBuilder& trace, const CallTree& tree);

}  // namespace traceconv::v8
