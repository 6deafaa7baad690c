#include "converter/analysis/slices/flow_binder.h"

#include <algorithm>
#include <tuple>

#include "converter/ir/attributes.h"

namespace traceconv {
namespace {

bool is_further_out(const FlowBinder::Slice& a, const FlowBinder::Slice& b) {
  return std::tie(a.start_ns, b.end_ns, a.tag) < std::tie(b.start_ns, a.end_ns, b.tag);
}

}  // namespace

std::optional<FlowBinder::Slice> FlowBinder::add(const Event& event, uint64_t tag) {
  advance_to(event.time_ns);
  std::optional<Slice> ended;
  if (event.kind == Kind::kComplete) {
    add_complete(lanes_[event.track], {tag, now_ns_, std::min(event.end_ns(), kInt64Max - 1)});
  } else if (begins_slice(event.kind)) {
    open_.begin(event, {tag, now_ns_});
    if (event.kind == Kind::kBegin && waiting_ != 0) offer_to_waiting(lanes_[event.track], {tag, now_ns_});
  } else if (const auto closed = ends_slice(event.kind) ? open_.end(event) : std::nullopt) {
    ended = {closed->slice.tag, closed->slice.start_ns, now_ns_};
    if (!points_.empty()) ended_now_.insert(ended->tag);
  } else if (is_flow_point(event.kind)) {
    Point& point = points_.emplace_back(Point{tag, event.value, now_ns_, event.track, event.kind});
    point.binds_to_next = event.kind == Kind::kFlowEnd && event.has(Event::kBindsToNext);
    if (const Slice* around = open_.innermost(event); around != nullptr && !point.binds_to_next) point.slice = *around;
  }
  charge_.set((points_.size() + waiting_) * sizeof(Point) + complete_ * sizeof(Slice) + lanes_.memory());
  return ended;
}

void FlowBinder::add_attributes(const Event& event, uint64_t tag, const Slice& slice) {
  for (AttributeReader in(event.attributes()); in.more();) {
    const Attribute attribute = in.next();
    if (!is_flow(attribute.kind)) continue;
    const Kind kind = attribute.kind == AttributeKind::kFlow ? Kind::kFlowStep : Kind::kFlowEnd;
    points_.push_back({tag, attribute.value.bits, now_ns_, event.track, kind, true, false, slice});
  }
}

void FlowBinder::add_complete(Lane& lane, const Slice& slice) {
  if (lane.complete.size() >= lane.purge_at) {
    complete_ -= std::erase_if(lane.complete, [this](const Slice& known) { return known.end_ns < now_ns_; });
    std::ranges::make_heap(lane.complete, is_further_out);
    lane.purge_at = 2 * lane.complete.size() + 16;
  }
  lane.complete.push_back(slice);
  std::ranges::push_heap(lane.complete, is_further_out);
  ++complete_;
  offer_to_waiting(lane, slice);
}

void FlowBinder::offer_to_waiting(Lane& lane, const Slice& slice) {
  for (Point& point : lane.waiting) {
    point.slice = slice;
    points_.push_back(point);
  }
  waiting_ -= lane.waiting.size();
  lane.waiting.clear();
}

std::optional<FlowBinder::Slice> FlowBinder::innermost(const Point& point) {
  std::optional<Slice> slice = point.slice;
  if (const Slice* open = slice ? nullptr : open_.innermost({.track = point.track})) slice = *open;
  std::vector<Slice>& complete = lanes_[point.track].complete;
  for (; !complete.empty() && complete.front().end_ns < now_ns_; --complete_) {
    std::ranges::pop_heap(complete, is_further_out);
    complete.pop_back();
  }
  if (!complete.empty() && (!slice || is_further_out(*slice, complete.front()))) slice = complete.front();
  return slice;
}

void FlowBinder::settle() {
  for (Point& point : points_) {
    if (!point.is_attribute && !(point.binds_to_next && point.slice)) point.slice = innermost(point);
    if (point.binds_to_next && (!point.slice || point.slice->start_ns != now_ns_)) {
      lanes_[point.track].waiting.push_back(point);
      ++waiting_;
      continue;
    }
    if (point.slice && point.slice->end_ns == kInt64Max && ended_now_.contains(point.slice->tag))
      point.slice->end_ns = now_ns_;
    sink_(point);
  }
  points_.clear();
  if (!ended_now_.empty()) ended_now_ = {};
}

}  // namespace traceconv
