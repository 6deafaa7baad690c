#include "converter/analysis/slices/slice_folder.h"

#include <algorithm>

#include "converter/analysis/names.h"

namespace traceconv {
namespace {

constexpr LossKind kNeverEnded{"slices.never_ended", "slices never ended, and are written as unfinished",
                               Severity::kNote};
constexpr LossKind kTooManyOpen{"slices.too_many_open",
                                "wrote slices as unfinished because too many were open on one track"};
constexpr LossKind kMovedToLane{"slices.moved_to_lane", "slices that overlap without nesting went to extra lanes",
                                Severity::kNote};
constexpr LossKind kOutOfLanes{"slices.out_of_lanes", "slices overlap because their track ran out of lanes"};
constexpr LossKind kSwappedFlow{"slices.swapped_flow",
                                "points of a flow that share a nanosecond changed places, so that slices nest"};

// More events than this at one time are ordered in parts.
constexpr int32_t kMaxEventsAtOnce = 1 << 15;

// Returns the change in the bytes that `copy` holds.
int64_t keep_copy(const Event*& event, OwnedEvent& copy) {
  if (event == nullptr || event == &*copy) return 0;
  const int64_t before = copy->data_size;
  copy.assign(*event);
  event = &*copy;
  return copy->data_size - before;
}

// Frees a large copy, which would otherwise stay with its node for good.
int64_t drop_large_copy(OwnedEvent& copy) {
  const int64_t size = copy->data_size;
  if (size <= 1024) return 0;
  copy = OwnedEvent();
  return -size;
}

}  // namespace

SliceFolder::SliceFolder(const Workspace& workspace, FoldedSliceSink& sink, uint32_t max_lanes)
    : catalog_(workspace.catalog),
      losses_(workspace.losses),
      sink_(sink),
      max_lanes_(max_lanes),
      charge_(workspace.budget, "open slices"),
      ties_(workspace.budget, sink) {}

void SliceFolder::add(const Event& event) {
  const bool is_first = event.time_ns != now_ns_;
  if (alone_ != nullptr) {
    const Event& earlier = *std::exchange(alone_, nullptr);
    is_first ? pass_on_alone(earlier) : add_to_moment(earlier);
  } else if (is_first || events_now_ == kMaxEventsAtOnce) {
    end_moment();
  }
  now_ns_ = event.time_ns;
  if (is_first && event.kind != Kind::kBegin && event.kind != Kind::kEnd) {
    const TrackState& track = tracks_[event.track];
    if (track.held < kMaxHeld && (track.extra.empty() || !is_flow_point(event.kind))) alone_ = &event;
  }
  if (alone_ == nullptr) add_to_moment(event);
}

// What end_moment() would do with it.
inline void SliceFolder::pass_on_alone(const Event& event) {
  TrackState& track = tracks_[event.track];
  FoldedSlice slice{.event = &event, .end_ns = event.kind == Kind::kComplete ? event.end_ns() : event.time_ns};
  track.own.drop_ended(now_ns_);
  if (slice.end_ns > now_ns_) place_complete(track, slice);
  sink_.on_slice(slice);
}

void SliceFolder::add_to_moment(const Event& event) {
  TrackState& track = tracks_[event.track];
  if (event.kind == Kind::kEnd) return close(track, event);
  if (track.held >= kMaxHeld) [[unlikely]] {
    end_moment();
    const size_t count = (track.open.entries().size() + 1) / 2;
    losses_.add(kTooManyOpen, count);
    give_up(track, count);
  }
  Node* node = hold(track, event);
  if (!node->is_open) return;
  track.open.begin_slice(event_name(catalog_, event), node);
  if (!std::exchange(track.has_begun, true)) used_.push_back(event.track);
}

SliceFolder::Node* SliceFolder::hold(TrackState& track, const Event& event) {
  Node* node = free_;
  if (node != nullptr) {
    free_ = node->next;
  } else {
    charge_.add(sizeof(Node));
    node = &nodes_.emplace_back();
  }
  node->slice = {.event = &event, .end_ns = event.kind == Kind::kComplete ? event.end_ns() : event.time_ns};
  node->next = node->leader = nullptr;
  node->is_open = event.kind == Kind::kBegin;
  borrow(node);

  if (track.first == nullptr) active_.push_back(event.track);
  (track.first == nullptr ? track.first : track.last->next) = node;
  track.last = node;
  ++track.held;
  node->arrival = events_now_++;
  flow_points_now_ += is_flow_point(event.kind) ? 1 : 0;
  return node;
}

void SliceFolder::borrow(Node* node) {
  if (!std::exchange(node->borrows, true)) borrowers_.push_back(node);
}

void SliceFolder::end_batch() {
  if (alone_ != nullptr) add_to_moment(*std::exchange(alone_, nullptr));
  for (Node* node : borrowers_) {
    node->borrows = false;
    charge_.add(keep_copy(node->slice.event, node->event_copy) + keep_copy(node->slice.end, node->end_copy));
  }
  borrowers_.clear();
}

void SliceFolder::close(TrackState& track, const Event& end) {
  Node* node = track.open.end_slice(end.name()).value_or(nullptr);
  if (node == nullptr) return stray_ends_.add(catalog_, end);
  node->slice.end = &end;
  node->slice.end_ns = end.time_ns;
  node->is_open = false;
  borrow(node);
  if (node->leader == nullptr) return;  // It began just now.
  if (end.time_ns > node->slice.event->time_ns) place_ended(track, *node);
  leave_group(track, *node);
}

void SliceFolder::end_moment() {
  if (active_.size() > 1 || flow_points_now_ > 1) tie_groups();
  for (const TrackId id : active_) settle_group(tracks_[id]);
  active_.clear();
  events_now_ = flow_points_now_ = 0;
}

void SliceFolder::tie_groups() {
  for (const TrackId id : active_) {
    for (const Node* node = tracks_[id].first; node != nullptr; node = node->next)
      ties_.note(*node->slice.event, node->arrival);
  }
  FlowTies::Tie* const tie = ties_.end_moment();
  for (const TrackId id : active_) {
    if (tie != nullptr && FlowTies::involves(*tie, id)) tracks_[id].first->tie = tie;
  }
}

// Nothing more starts at this time, so the group's complete slices can be placed, longest first.
void SliceFolder::settle_group(TrackState& track) {
  Node* leader = std::exchange(track.first, nullptr);
  track.own.drop_ended(now_ns_);
  const int64_t limit_ns = track.own.running.empty() ? kInt64Max : track.own.running.back().end_ns;
  size_t completes = 0;
  leader->open_in_group = 0;
  leader->is_enclosed = track.own.busy_until_ns >= now_ns_ ||
                        (!track.open.empty() && track.open.entries().front().slice->leader != nullptr);
  for (Node* node = leader; node != nullptr; node = node->next) {
    node->leader = leader;
    node->limit_ns = limit_ns;
    leader->open_in_group += node->is_open ? 1 : 0;
    completes += node->slice.end_ns > now_ns_ ? 1 : 0;
  }
  if (completes != 0 && leader->next == nullptr) {
    place_complete(track, leader->slice);
  } else if (completes != 0) {
    rank_group(leader);
    for (const Ranked& ranked : ranked_) {
      if (ranked.node->slice.end_ns > now_ns_) place_complete(track, ranked.node->slice);
    }
  }
  if (leader->open_in_group == 0) release_group(track, leader);
}

void SliceFolder::place_complete(TrackState& track, FoldedSlice& slice) {
  if (!track.own.running.empty() && track.own.running.back().end_ns < slice.end_ns) {
    slice.lane = free_lane(track, now_ns_, slice.end_ns);
  }
  Lane& lane = slice.lane == 0 ? track.own : track.extra[slice.lane - 1];
  // Where lanes have run out, or nesting is absurdly deep, the slice is not remembered.
  const bool nests = lane.running.empty() || lane.running.back().end_ns >= slice.end_ns;
  if (nests && lane.running.size() < kMaxHeld) {
    Span& span = lane.running.emplace_back();
    span.start_ns = now_ns_;
    span.end_ns = slice.end_ns;
  }
  lane.busy_until_ns = std::max(lane.busy_until_ns, slice.end_ns);
  sink_.on_placed(slice);
}

void SliceFolder::place_ended(TrackState& track, Node& node) {
  FoldedSlice& slice = node.slice;
  const int64_t start_ns = slice.event->time_ns;
  track.own.drop_ended(now_ns_);
  const bool cuts_a_child = !track.own.running.empty() && track.own.running.back().start_ns > start_ns;
  if (cuts_a_child || now_ns_ > node.limit_ns) slice.lane = free_lane(track, start_ns, kInt64Max);

  Lane& lane = slice.lane == 0 ? track.own : track.extra[slice.lane - 1];
  lane.busy_until_ns = std::max(lane.busy_until_ns, now_ns_);
  if (slice.lane == 0) {
    // A named end may close a slice before those that began inside it.
    const auto& open = track.open.entries();
    for (auto inner = open.rbegin(); inner != open.rend() && inner->slice->slice.event->time_ns > start_ns; ++inner) {
      inner->slice->limit_ns = std::min(inner->slice->limit_ns, now_ns_);
    }
  }
  sink_.on_placed(slice);
}

// The first extra lane that is idle from `start_ns` on, or whose innermost slice lasts until `nesting_end_ns`.
uint32_t SliceFolder::free_lane(TrackState& track, int64_t start_ns, int64_t nesting_end_ns) {
  if (max_lanes_ <= 1) return 0;
  ++moved_;
  for (uint32_t i = 0; i < track.extra.size(); ++i) {
    Lane& lane = track.extra[i];
    lane.drop_ended(now_ns_);
    if (lane.busy_until_ns <= start_ns) return i + 1;
    if (!lane.running.empty() && lane.running.back().end_ns >= nesting_end_ns) return i + 1;
  }
  if (track.extra.size() + 1 < max_lanes_) {
    charge_.add(sizeof(Lane));
    track.extra.emplace_back();
  } else {
    ++overlapping_;
  }
  return static_cast<uint32_t>(track.extra.size());
}

// Writes the outermost `count` open slices as unfinished.
void SliceFolder::give_up(TrackState& track, size_t count) {
  auto& open = track.open.entries();
  for (size_t i = 0; i < count; ++i) {
    Node& node = *open[i].slice;
    const Event& begin = *node.slice.event;
    losses_.add_named(kNeverEnded, event_name(catalog_, begin));
    if (node.limit_ns != kInt64Max) node.slice.lane = free_lane(track, begin.time_ns, kInt64Max);
    node.is_open = false;
    leave_group(track, node);
  }
  open.erase(open.begin(), open.begin() + static_cast<ptrdiff_t>(count));
}

void SliceFolder::leave_group(TrackState& track, Node& node) {
  if (--node.leader->open_in_group == 0) release_group(track, node.leader);
}

// Fills `ranked_` with the group in the order of writing. A flow point stays behind the slice that it followed. One
// that followed none belongs to an earlier slice if there is any, and else to the group's innermost.
void SliceFolder::rank_group(Node* leader) {
  constexpr uint64_t kFirst = UINT64_MAX;
  const int64_t start_ns = leader->slice.event->time_ns;
  uint64_t length = leader->is_enclosed ? kFirst : 0;
  bool seen_slice = false;
  ranked_.clear();
  for (Node* node = leader; node != nullptr; node = node->next) {
    const FoldedSlice& slice = node->slice;
    if (!is_flow_point(slice.event->kind)) {
      seen_slice = true;
      length = slice.unfinished() ? kFirst : static_cast<uint64_t>(slice.end_ns) - static_cast<uint64_t>(start_ns);
    }
    const bool binds_to_next = slice.event->kind == Kind::kFlowEnd && slice.event->has(Event::kBindsToNext);
    auto position = static_cast<int32_t>(ranked_.size());
    if (binds_to_next) position -= kMaxEventsAtOnce;
    if (!binds_to_next && length == 0 && !seen_slice) position += kMaxEventsAtOnce;
    ranked_.push_back({binds_to_next ? kFirst : length, position, node});
  }
  std::sort(ranked_.begin(), ranked_.end(), [](const Ranked& a, const Ranked& b) {
    return a.length != b.length ? a.length > b.length : a.position < b.position;
  });
}

void SliceFolder::release_group(TrackState& track, Node* leader) {
  FlowTies::Tie* const tie = std::exchange(leader->tie, nullptr);
  if (leader->next == nullptr && track.extra.empty() && tie == nullptr) {
    sink_.on_slice(leader->slice);
    return recycle(track, leader);
  }
  rank_group(leader);
  // A flow point goes to the lane of the slice before it, or else of the latest one that is still running.
  uint32_t lane = 0;
  int64_t latest_ns = track.own.running.empty() ? kInt64Min : track.own.running.back().start_ns;
  if (is_flow_point(ranked_.front().node->slice.event->kind)) {
    const int64_t time_ns = leader->slice.event->time_ns;
    for (uint32_t i = 0; i < track.extra.size(); ++i) {
      if (track.extra[i].running.empty()) continue;
      const Span span = track.extra[i].running.back();
      if (span.start_ns <= latest_ns || span.start_ns > time_ns || span.end_ns <= time_ns) continue;
      latest_ns = span.start_ns;
      lane = i + 1;
    }
  }
  for (const Ranked& ranked : ranked_) {
    FoldedSlice& slice = ranked.node->slice;
    if (is_flow_point(slice.event->kind)) slice.lane = lane;
    lane = slice.lane;
    tie != nullptr ? ties_.hold(*tie, slice, ranked.node->arrival) : sink_.on_slice(slice);
    recycle(track, ranked.node);
  }
  if (tie != nullptr) ties_.end_track(*tie);
}

void SliceFolder::recycle(TrackState& track, Node* node) {
  node->slice = {};
  charge_.add(drop_large_copy(node->event_copy) + drop_large_copy(node->end_copy));
  node->next = std::exchange(free_, node);
  --track.held;
}

void SliceFolder::finish() {
  if (alone_ != nullptr) add_to_moment(*std::exchange(alone_, nullptr));
  end_moment();
  for (const TrackId id : used_) {
    TrackState& track = tracks_[id];
    give_up(track, track.open.entries().size());
  }
  std::exchange(stray_ends_, {}).report(losses_, "slices.stray_end");
  losses_.add(kMovedToLane, std::exchange(moved_, 0));
  losses_.add(kSwappedFlow, ties_.swapped());
  losses_.add(kOutOfLanes, std::exchange(overlapping_, 0));
}

}  // namespace traceconv
