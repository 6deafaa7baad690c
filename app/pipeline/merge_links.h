// What the merge must know of an input's events, above all its flows, before it meets them.
#pragma once

#include <tsl/robin_map.h>

#include "app/pipeline/tally.h"
#include "converter/base/hash.h"
#include "converter/base/memory_budget.h"
#include "converter/base/paged/memory.h"
#include "converter/ir/attributes.h"
#include "converter/ir/chunk.h"

namespace traceconv {

struct Links {
  // A flow that the input does not end.
  struct OpenFlow {
    uint64_t key;
    int64_t since_ns;  // Earlier flows of that key have ended.
    bool is_one_point;
  };

  TimeSpan own_span;  // Without samples that are derived, which may lie far from the event that they came in.
  bool has_async = false;
  bool has_flows = false;
  bool has_flow_attributes = false;
  PagedVector<OpenFlow> open_flows;
};

// Takes events in any order.
class LinkCollector {
 public:
  explicit LinkCollector(MemoryBudget& budget) : charge_(budget, "flows without an end") {}

  void add(const Chunk& chunk);
  // What has been added since the last call.
  Links take();

 private:
  static constexpr size_t kFewFlows = 1 << 15;

  struct Flow {
    int64_t last_start_ns = kInt64Min;
    int64_t last_end_ns = kInt64Min;
    uint8_t starts = 0;  // Up to 2.
    bool has_end = false;
    bool is_of_attributes = false;  // These do not say whether they start a flow or pass it on.

    bool has_ended() const { return starts != 0 && has_end && last_start_ns <= last_end_ns; }
  };

  Flow& add_point(uint64_t key, int64_t time_ns, bool is_end);
  void forget_ended();

  MemoryCharge charge_;
  Links links_;
  tsl::robin_map<uint64_t, Flow, NumberHash> flows_;
  size_t forget_at_ = kFewFlows;
};

}  // namespace traceconv
