#include "app/pipeline/stages/dropper.h"

#include <fmt/format.h>

#include <algorithm>

namespace traceconv {

Dropper::Dropper(const Workspace& workspace, const Request& request, uint64_t& filtered, Stage& next)
    : HoldingStage(workspace, next),
      catalog_(workspace.catalog),
      least_ns_(request.selection.min_duration_ns),
      needs_args_(!request.name_by.empty()),
      patterns_(request.selection.excluded),
      names_with_arg_(catalog_, request.name_by),
      profile_names_(catalog_),
      filtered_(filtered),
      charge_(workspace.budget, "events that wait for their slice to end"),
      binder_(workspace, [this](const FlowBinder::Point& point) { on_point(point); }) {}

void Dropper::add(const ChunkPtr& batch) {
  const std::shared_ptr<Chunk> out = Chunk::create();
  out->borrow(batch);
  for (const Event& event : batch->events) {
    const uint64_t tag = judge(event);
    if (tag == kDropped) {
      filtered_ += event.has(Event::kDerived) ? 0 : 1;
    } else if (tag == kPassed) {
      out->events.push_back(event);
    } else {
      hold(event);
      is_dropped_.push_back(false);
    }
  }
  constexpr size_t kBytesPerPoint = 64;
  charge_.set(is_dropped_.capacity() / 8 + points_of_.size() * kBytesPerPoint);
  pass_on(out);
}

// Returns the event's tag.
uint64_t Dropper::judge(const Event& event) {
  const bool must_wait = is_flow_point(event.kind) || (begins_slice(event.kind) && least_ns_ != 0);
  const uint64_t kept = must_wait || held() != 0 ? held() : kPassed;
  if (ends_slice(event.kind)) {
    const std::optional<FlowBinder::Slice> ended = binder_.add(event, kept);
    return (ended ? drops_ended(*ended) : is_excluded(event)) ? kDropped : kept;
  }
  const bool drops = is_excluded(event) || (event.kind == Kind::kComplete && is_short({0, 0, event.signed_value()}));
  binder_.add(event, drops ? kDropped : kept);
  return drops ? kDropped : kept;
}

// A sample goes by its function, not by the name of what was counted.
bool Dropper::is_excluded(const Event& event) {
  if (patterns_.empty() || event.kind == Kind::kSample) return false;
  if (event.kind == Kind::kCounter) return patterns_.match(catalog_[event.track].name);
  return patterns_.match(event_name(catalog_, event)) || patterns_.match(names_with_arg_.of(event)) ||
         patterns_.match(profile_names_.of(event));
}

bool Dropper::is_short(const FlowBinder::Slice& slice) {
  const int64_t duration_ns = saturating_sub(slice.end_ns, slice.start_ns);
  if (duration_ns >= least_ns_) return false;
  longest_short_ns_ = std::max(longest_short_ns_.value_or(0), duration_ns);
  return true;
}

bool Dropper::drops_ended(const FlowBinder::Slice& slice) {
  if (slice.tag >= kPassed) return slice.tag == kDropped;
  const bool drops = is_short(slice);
  is_dropped_[slice.tag] = drops;
  const auto [first, last] = points_of_.equal_range(slice.tag);
  for (auto point = first; point != last; ++point) is_dropped_[point->second] = drops;
  points_of_.erase(first, last);
  return drops;
}

void Dropper::on_point(const FlowBinder::Point& point) {
  if (point.tag == kDropped || !point.slice || point.slice->tag == kPassed) return;
  const FlowBinder::Slice& slice = *point.slice;
  if (slice.tag == kDropped || is_dropped_[slice.tag]) {
    is_dropped_[point.tag] = true;
  } else if (slice.end_ns == kInt64Max && saturating_sub(point.time_ns, slice.start_ns) < least_ns_) {
    points_of_.emplace(slice.tag, point.tag);
  }
}

void Dropper::finish() {
  binder_.finish();
  replay([this](const Event& event, uint64_t number) {
    if (is_dropped_[number] && !event.has(Event::kDerived)) ++filtered_;
    return !is_dropped_[number];
  });
}

std::string Dropper::why_empty(const Report& /*counts*/) const {
  if (!longest_short_ns_) return "--exclude matches the name of every event";
  return fmt::format("--min-duration leaves no slice; the longest lasts {}", show_seconds(*longest_short_ns_));
}

}  // namespace traceconv
