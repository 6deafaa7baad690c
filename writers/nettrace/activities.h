// Gives each slice an activity number, so that its start and stop events find each other, and its parent's.
#pragma once

#include <tsl/robin_map.h>

#include <string>

#include "converter/analysis/slices/open_slices.h"
#include "writers/nettrace/batch.h"

namespace traceconv::nettrace_writer {

// Takes slices in time order.
class Activities {
 public:
  // What a stop event needs from its start.
  struct Slice {
    uint64_t number = 0;
    TypeId type = TypeId::kNone;
    std::string name{};  // Empty for the type's.
  };
  struct Stop {
    int64_t time_ns;
    TrackId track;
    Slice slice;
  };

  explicit Activities(const Workspace& workspace);

  // Of a kBegin, a kComplete or a kAsyncBegin.
  Activity begin(const Event& event);
  // Of a kEnd or a kAsyncEnd. Nothing if no slice is open.
  std::optional<Slice> end(const Event& event);
  // The innermost open slice of an async key, or 0.
  uint64_t around_async(uint64_t key) const;

  // The stops of complete slices: earliest first, and of equal ones the innermost.
  bool has_stop_until(int64_t time_ns) const { return !stops_.empty() && stops_.front().time_ns <= time_ns; }
  Stop take_stop();

 private:
  struct Complete {
    uint64_t number;
    int64_t end_ns;
  };
  struct Lane {
    OpenSlices<Slice> open;
    std::vector<Complete> completes;  // Each contains the next.
  };

  void charge(const Slice& slice, int sign);

  const Catalog& catalog_;
  MemoryCharge charge_;
  uint64_t count_ = 0;
  IdMap<TrackId, Lane> lanes_;
  tsl::robin_map<uint64_t, OpenSlices<Slice>, NumberHash> async_;
  std::vector<Stop> stops_;  // A heap.
};

}  // namespace traceconv::nettrace_writer
