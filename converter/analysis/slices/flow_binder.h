#pragma once

#include <tsl/robin_set.h>

#include <functional>
#include <optional>
#include <vector>

#include "converter/analysis/slices/folded_slice.h"
#include "converter/analysis/slices/slice_table.h"

namespace traceconv {

// Pairs begins with ends, and tells which slice each point of a flow is tied to. A point may come before its slice, so
// it is passed on only when its moment is over.
class FlowBinder {
 public:
  // A tag is whatever the user gave with the event.
  struct Slice {
    uint64_t tag = 0;
    int64_t start_ns = 0;
    int64_t end_ns = kInt64Max;  // While it is open.
  };
  struct Point {
    uint64_t tag = 0;
    uint64_t key = 0;
    int64_t time_ns = 0;
    TrackId track = TrackId::kNone;
    Kind kind = Kind::kFlowStep;  // A kFlow attribute is a step.
    bool is_attribute = false;
    bool binds_to_next = false;
    std::optional<Slice> slice{};
  };
  using Sink = std::function<void(const Point&)>;

  FlowBinder(const Workspace& workspace, Sink sink)
      : sink_(std::move(sink)), charge_(workspace.budget, "open slices and flows"), open_(workspace) {}

  // Passes on the points before `time_ns`.
  void advance_to(int64_t time_ns) {
    if (time_ns > now_ns_ && !points_.empty()) settle();
    now_ns_ = time_ns;
  }
  // Takes events in time order. For an end, it returns the slice that has ended.
  std::optional<Slice> add(const Event& event, uint64_t tag);
  // After add(), for who wants an event's kFlow and kFlowEnd attributes as points too.
  void add_attributes(const Event& event, uint64_t tag, const Slice& slice);
  void finish() { settle(); }

  bool has_points() const { return !points_.empty() || waiting_ != 0; }

 private:
  struct Lane {
    std::vector<Slice> complete;  // A heap with the innermost on top. Some have ended.
    size_t purge_at = 16;
    std::vector<Point> waiting;  // For the next slice.
  };

  void add_complete(Lane& lane, const Slice& slice);
  void offer_to_waiting(Lane& lane, const Slice& slice);
  std::optional<Slice> innermost(const Point& point);
  void settle();

  Sink sink_;
  MemoryCharge charge_;
  SliceTable<Slice> open_;
  IdMap<TrackId, Lane> lanes_;
  int64_t now_ns_ = kInt64Min;
  std::vector<Point> points_;                       // Of this moment.
  tsl::robin_set<uint64_t, NumberHash> ended_now_;  // The tags of slices that ended after one of those points.
  size_t waiting_ = 0;
  size_t complete_ = 0;
};

}  // namespace traceconv
