#include "app/pipeline/stages/during.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

namespace traceconv {

During::During(const Workspace& workspace, const Request& request, Window::Edges& span, uint64_t& filtered, Stage& next)
    : HoldingStage(workspace, next),
      workspace_(workspace),
      name_(request.selection.during),
      span_(span),
      filtered_(filtered),
      names_with_arg_(workspace.catalog, request.name_by),
      profile_names_(workspace.catalog),
      charge_(workspace.budget, "flows and the slices that they lead to"),
      binder_(workspace, [this](const FlowBinder::Point& point) { on_point(point); }) {}

void During::add(const ChunkPtr& batch) {
  for (const Event& event : batch->events) {
    if (is_over_) {
      filtered_ += event.has(Event::kDerived) ? 0 : 1;
      continue;
    }
    follow(event);
    hold(event);
    has_switches_ |= event.kind == Kind::kSwitch;  // The window must see whether a wait ever ends.
    is_over_ = named_ && !has_switches_ && event.time_ns > std::max(named_->end_ns, last_work_ns_) && flows_.empty() &&
               open_slices_ == 0 && !binder_.has_points();
  }
  constexpr size_t kBytesPerEntry = 64;
  charge_.set((flows_.size() + open_work_.size() + work_count_) * kBytesPerEntry + points_.size() * sizeof(uint64_t));
}

void During::follow(const Event& event) {
  const std::optional<FlowBinder::Slice> ended = binder_.add(event, held());
  if (ended) on_end(*ended);
  open_slices_ += begins_slice(event.kind) ? 1 : 0;
  FlowBinder::Slice slice{held(), event.time_ns, event.time_ns};
  if (event.kind == Kind::kComplete) slice.end_ns = std::min(event.end_ns(), kInt64Max - 1);
  if (begins_slice(event.kind)) slice.end_ns = kInt64Max;
  if (!named_ && (event.kind == Kind::kComplete || begins_slice(event.kind)) && has_name(event)) {
    named_ = slice;
    if (!is_async(event.kind)) reach(event.track, {slice, true});
  }
  if (named_ && !is_async(event.kind)) binder_.add_attributes(event, held(), ended.value_or(slice));
}

bool During::has_name(const Event& event) {
  const std::string_view name = event_name(workspace_.catalog, event);
  other_names_.add(name);
  return name == name_ || names_with_arg_.of(event) == name_ || profile_names_.of(event) == name_;
}

void During::on_end(const FlowBinder::Slice& slice) {
  --open_slices_;
  if (named_ && named_->tag == slice.tag) named_ = slice;
  const auto open = open_work_.find(slice.tag);
  if (open == open_work_.end()) return;
  Lane& lane = lanes_[open->second.track];
  Work& work = lane.work[open->second.index];
  work.slice = slice;
  if (work.is_own) {
    --lane.open_own;
    lane.own_until_ns = std::max(lane.own_until_ns, slice.end_ns);
  }
  open_work_.erase(open);
}

void During::on_point(const FlowBinder::Point& point) {
  if (!named_ || point.time_ns < named_->start_ns) return;
  if (point.kind == Kind::kFlowStart) flows_.erase(point.key);  // The key is used again.
  if (const auto flow = flows_.find(point.key); flow != flows_.end()) {
    // A slice that was running before the span is no work of it.
    if (point.slice && point.slice->start_ns >= named_->start_ns) {
      reach(point.track, {*point.slice, flow->second});
      if (!point.is_attribute) points_.push_back(point.tag);
    }
    if (point.kind == Kind::kFlowEnd) flows_.erase(flow);
  }
  if (point.kind == Kind::kFlowEnd) return;
  const Lane& lane = lanes_[point.track];
  const bool ends_own = point.time_ns == lane.own_until_ns && point.slice && point.slice->end_ns == point.time_ns;
  const bool is_own = lane.open_own != 0 || point.time_ns < lane.own_until_ns || ends_own;
  if (is_own || point.time_ns < named_->end_ns) flows_[point.key] |= is_own;
  if (ends_own && !point.is_attribute) points_.push_back(point.tag);
}

void During::reach(TrackId track, const Work& work) {
  Lane& lane = lanes_[track];
  if (work.slice.end_ns != kInt64Max) {
    last_work_ns_ = std::max(last_work_ns_, work.slice.end_ns);
    if (work.is_own) lane.own_until_ns = std::max(lane.own_until_ns, work.slice.end_ns);
  } else if (const auto [open, is_new] = open_work_.try_emplace(work.slice.tag, Place{track, lane.work.size()});
             is_new) {
    lane.open_own += work.is_own ? 1 : 0;
  } else {
    if (work.is_own && !std::exchange(lane.work[open->second.index].is_own, true)) ++lane.open_own;
    return;
  }
  lane.work.push_back(work);
  ++work_count_;
}

// Takes events in time order, but no ends.
bool During::is_work(const Event& event, uint64_t number) {
  if (is_flow_point(event.kind) && std::ranges::binary_search(points_, number)) return true;
  if (is_async(event.kind) || event.kind >= Kind::kCounter) return false;
  Lane& lane = lanes_[event.track];
  while (lane.passed < lane.work.size() && lane.work[lane.passed].slice.end_ns < event.time_ns) ++lane.passed;
  for (const Work& work : std::span(lane.work).subspan(lane.passed)) {
    const FlowBinder::Slice& slice = work.slice;
    if (slice.start_ns > event.time_ns) break;
    const bool is_around = (event.kind == Kind::kComplete && event.end_ns() > slice.end_ns) ||
                           (event.kind == Kind::kBegin && number < slice.tag);
    if (number == slice.tag || (event.time_ns < slice.end_ns && !is_around)) return true;
  }
  return false;
}

void During::finish() {
  binder_.finish();
  if (named_) span_ = {named_->start_ns, named_->end_ns};
  std::ranges::sort(points_);
  for (uint32_t i = 0; i < lanes_.size(); ++i) {
    std::ranges::sort(lanes_[TrackId{i}].work, [](const Work& a, const Work& b) {
      return std::tie(a.slice.start_ns, b.slice.end_ns) < std::tie(b.slice.start_ns, a.slice.end_ns);
    });
  }
  Losses counted_before;
  SliceTable<bool> open({workspace_.options, workspace_.catalog, counted_before, workspace_.pool, workspace_.budget});
  replay([&](Event& event, uint64_t number) {
    if (!named_) {
      filtered_ += event.has(Event::kDerived) ? 0 : 1;
      return false;
    }
    const auto closed = ends_slice(event.kind) ? open.end(event) : std::nullopt;
    const bool is_whole = ends_slice(event.kind) ? closed && closed->slice : is_work(event, number);
    if (begins_slice(event.kind)) open.begin(event, is_whole);
    if (is_whole) event.flags |= Window::kKeepWhole;
    return true;
  });
}

std::string During::why_empty(const Report& /*counts*/) const {
  // Names that start as the given one does are the likeliest to be meant.
  Counted names = other_names_.commonest(SIZE_MAX);
  const auto shared = [this](const std::string& name) {
    constexpr ptrdiff_t kTelling = 3;
    const ptrdiff_t size = std::ranges::mismatch(name, name_).in1 - name.begin();
    return size >= kTelling ? size : 0;
  };
  std::stable_sort(names.begin(), names.end(),
                   [&](const auto& a, const auto& b) { return shared(a.first) > shared(b.first); });
  return fmt::format("--during finds no slice named '{}'; the slices are: {}", name_, show_choices(names));
}

}  // namespace traceconv
