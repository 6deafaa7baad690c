#pragma once

#include <tsl/robin_map.h>

#include <string>
#include <vector>

#include "app/pipeline/contents/name_counts.h"
#include "app/pipeline/request.h"
#include "app/pipeline/stages/holding_stage.h"
#include "app/pipeline/stages/window.h"
#include "converter/analysis/slices/flow_binder.h"
#include "converter/analysis/slices/shown_names.h"

namespace traceconv {

// Finds the first slice of a name. The next stage is a Window for its span, and this one tells it to keep whole that
// slice and the work that flows lead to.
//
// Every flow with a point in the span is followed to its slices, since threads work for one another without a flow to
// say so. Only flows that come from the slice itself are followed on from there, or else all threads' chains would be.
class During final : public HoldingStage {
 public:
  // Sets `span` before it passes anything on. Adds the source events that it drops to `filtered`.
  During(const Workspace& workspace, const Request& request, Window::Edges& span, uint64_t& filtered, Stage& next);

  WriterNeeds needs() const override { return kNeedsArgs; }  // Some readers have flows among them.
  void add(const ChunkPtr& batch) override;
  void finish() override;
  std::string why_empty(const Report& counts) const override;

 private:
  // A slice that is kept whole, with what lies inside it.
  struct Work {
    FlowBinder::Slice slice;
    bool is_own = false;  // It is the named slice, or a chain of flows leads here from that.
  };
  struct Lane {
    std::vector<Work> work;
    int64_t own_until_ns = kInt64Min;
    uint32_t open_own = 0;
    size_t passed = 0;  // While replaying: how many of `work` have ended.
  };
  struct Place {
    TrackId track;
    size_t index;
  };

  void follow(const Event& event);
  bool has_name(const Event& event);
  void on_end(const FlowBinder::Slice& slice);
  void on_point(const FlowBinder::Point& point);
  void reach(TrackId track, const Work& work);
  bool is_work(const Event& event, uint64_t number);

  Workspace workspace_;
  const std::string& name_;
  Window::Edges& span_;
  uint64_t& filtered_;
  NameWithArg names_with_arg_;
  ProfileNames profile_names_;
  NameCounts other_names_;
  MemoryCharge charge_;
  FlowBinder binder_;

  std::optional<FlowBinder::Slice> named_;
  tsl::robin_map<uint64_t, bool, NumberHash> flows_;  // The keys that are followed, and whether they are own.
  IdMap<TrackId, Lane> lanes_;
  tsl::robin_map<uint64_t, Place, NumberHash> open_work_;  // By tag.
  std::vector<uint64_t> points_;                           // The numbers of those that are tied to work.
  size_t work_count_ = 0;
  uint64_t open_slices_ = 0;  // Later stages need their ends.
  int64_t last_work_ns_ = kInt64Min;
  bool has_switches_ = false;
  bool is_over_ = false;  // Nothing that follows can be kept.
};

}  // namespace traceconv
