#pragma once

#include <map>
#include <vector>

#include "app/pipeline/request.h"
#include "app/pipeline/stages/holding_stage.h"
#include "app/pipeline/stages/name_patterns.h"
#include "converter/analysis/slices/flow_binder.h"
#include "converter/analysis/slices/shown_names.h"

namespace traceconv {

// Drops the slices that are too short and the events whose name is excluded, with the flow points that are tied to
// them. Events stream until the first one whose fate is open; from there on, each costs one bit of memory.
class Dropper final : public HoldingStage {
 public:
  // Adds the source events that it drops to `filtered`.
  Dropper(const Workspace& workspace, const Request& request, uint64_t& filtered, Stage& next);

  WriterNeeds needs() const override { return needs_args_ ? kNeedsArgs : kNeedsNothing; }
  void add(const ChunkPtr& batch) override;
  void finish() override;
  std::string why_empty(const Report& counts) const override;

 private:
  // A slice's tag is its number among the held events, or one of these.
  static constexpr uint64_t kDropped = UINT64_MAX;
  static constexpr uint64_t kPassed = UINT64_MAX - 1;

  uint64_t judge(const Event& event);
  bool is_excluded(const Event& event);
  bool is_short(const FlowBinder::Slice& slice);
  bool drops_ended(const FlowBinder::Slice& slice);
  void on_point(const FlowBinder::Point& point);

  const Catalog& catalog_;
  const int64_t least_ns_;
  const bool needs_args_;
  NamePatterns patterns_;
  NameWithArg names_with_arg_;
  ProfileNames profile_names_;
  uint64_t& filtered_;
  MemoryCharge charge_;
  FlowBinder binder_;
  std::vector<bool> is_dropped_;                 // By the number of a held event.
  std::multimap<uint64_t, uint64_t> points_of_;  // An open slice that may yet be short, and a point that is tied to it.
  std::optional<int64_t> longest_short_ns_;
};

}  // namespace traceconv
