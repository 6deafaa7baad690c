// Folds begin, end and complete events into whole slices that nest, for formats whose viewers need that.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "converter/analysis/slices/flow_ties.h"
#include "converter/analysis/slices/open_slices.h"
#include "converter/analysis/slices/stray_ends.h"
#include "converter/ir/chunk.h"
#include "converter/ir/workspace.h"

namespace traceconv {

// Slices do not come out in time order: one is held until it has ended, and so are those that start with it on its
// track. Those of one track and start come out together, parents first; a flow point follows the slice it belongs to,
// and the points of its flow that have the same time.
// Ends that close nothing are dropped and counted; slices that never end come out last and are counted by name.
class SliceFolder {
 public:
  // Beyond this many held events on one track, the outer half of its open slices come out as unfinished.
  static constexpr uint32_t kMaxHeld = 1 << 17;
  // Beyond this many lanes on one track, slices overlap on the last.
  static constexpr uint32_t kMaxLanes = 512;

  // With `max_lanes` of 1, every slice stays on its track.
  SliceFolder(const Workspace& workspace, FoldedSliceSink& sink, uint32_t max_lanes = kMaxLanes);

  // Takes events in time order; any kind but kBegin, kEnd and kComplete is a point. `event` must stay valid until the
  // next end_batch().
  void add(const Event& event);
  // Copies the events that are still held.
  void end_batch();
  void finish();

 private:
  // A held event. Those of one track and start form a group, a list that begins at its leader.
  struct Node {
    FoldedSlice slice;
    Node* next = nullptr;
    Node* leader = nullptr;        // Null until the group's time has passed.
    FlowTies::Tie* tie = nullptr;  // Of a leader.
    int32_t arrival = 0;           // Among the events of its time.
    int64_t limit_ns = 0;          // If it is open and ends after this, it overlaps a slice of lane 0.
    uint32_t open_in_group = 0;    // Of a leader.
    bool is_enclosed = false;      // Of a leader: an earlier slice reaches its time.
    bool is_open = false;
    bool borrows = false;  // It is listed in `borrowers_`.
    OwnedEvent event_copy, end_copy;
  };
  struct Span {
    int64_t start_ns, end_ns;
  };
  struct Lane {
    PagedVector<Span> running;  // The complete slices that may not have ended, outermost first.
    int64_t busy_until_ns = kInt64Min;

    void drop_ended(int64_t time_ns) {
      while (!running.empty() && running.back().end_ns <= time_ns) running.pop_back();
    }
  };
  struct TrackState {
    OpenSlices<Node*> open;
    Lane own;
    std::vector<Lane> extra;
    Node* first = nullptr;  // The group of the present time.
    Node* last = nullptr;
    uint32_t held = 0;
    bool has_begun = false;
  };
  struct Ranked {
    uint64_t length;  // Longer comes first.
    int32_t position;
    Node* node;
  };

  void add_to_moment(const Event& event);
  void pass_on_alone(const Event& event);
  Node* hold(TrackState& track, const Event& event);
  void borrow(Node* node);
  void close(TrackState& track, const Event& end);
  void end_moment();
  void tie_groups();
  void settle_group(TrackState& track);
  void place_complete(TrackState& track, FoldedSlice& slice);
  void place_ended(TrackState& track, Node& node);
  uint32_t free_lane(TrackState& track, int64_t start_ns, int64_t nesting_end_ns);
  void give_up(TrackState& track, size_t count);
  void leave_group(TrackState& track, Node& node);
  void rank_group(Node* leader);
  void release_group(TrackState& track, Node* leader);
  void recycle(TrackState& track, Node* node);

  const Catalog& catalog_;
  Losses& losses_;
  FoldedSliceSink& sink_;
  const uint32_t max_lanes_;
  MemoryCharge charge_;
  FlowTies ties_;

  IdMap<TrackId, TrackState> tracks_;
  int64_t now_ns_ = kInt64Min;
  const Event* alone_ = nullptr;  // The only event of `now_ns_` so far, which needs no node if that stays so.
  int32_t events_now_ = 0;
  int32_t flow_points_now_ = 0;
  std::vector<TrackId> used_;    // The tracks that have had a begin, by first use.
  std::vector<TrackId> active_;  // The tracks that have a group at `now_ns_`.

  std::deque<Node> nodes_;
  Node* free_ = nullptr;
  std::vector<Node*> borrowers_;  // The nodes that may point into the present batch.
  std::vector<Ranked> ranked_;

  StrayEnds stray_ends_;
  uint64_t moved_ = 0;
  uint64_t overlapping_ = 0;
};

}  // namespace traceconv
