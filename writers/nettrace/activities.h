// Gives each slice an activity number, so that its start and stop events find each other, and its parent's.
#pragma once

#include <string>

#include "converter/analysis/slices/slice_table.h"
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
    int64_t start_ns = 0;
    uint64_t parent = 0;
    bool is_stray = false;  // It has outlasted its parent, whose own parent it now stands for.

    size_t heap_bytes() const { return name.size(); }
  };
  struct Stop {
    int64_t time_ns;
    TrackId track;
    Slice slice;
  };

  explicit Activities(const Workspace& workspace) : open_(workspace), charge_(workspace.budget, "open slices") {}

  // Of a kBegin, a kComplete or a kAsyncBegin.
  Activity begin(const Event& event);
  // Of a kEnd or a kAsyncEnd. Nothing if no slice is open.
  std::optional<SliceTable<Slice>::Closed> end(const Event& event);
  // The innermost slice that has begun on the event's track, or under its async key; or 0.
  uint64_t around(const Event& event) {
    const Slice* slice = open_.innermost(event);
    return slice == nullptr ? 0 : slice->is_stray ? slice->parent : slice->number;
  }

  // The stops of complete slices: earliest first, and of equal ones the innermost.
  bool has_stop_until(int64_t time_ns) const { return !stops_.empty() && stops_.front().time_ns <= time_ns; }
  Stop take_stop();

 private:
  struct Complete {
    uint64_t number;
    int64_t end_ns;
  };

  SliceTable<Slice> open_;
  MemoryCharge charge_;  // For the stops.
  uint64_t count_ = 0;
  IdMap<TrackId, std::vector<Complete>> completes_;  // Each contains the next.
  std::vector<Stop> stops_;                          // A heap.
};

}  // namespace traceconv::nettrace_writer
