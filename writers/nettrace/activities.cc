#include "writers/nettrace/activities.h"

#include <algorithm>

#include "converter/analysis/names.h"

namespace traceconv::nettrace_writer {
namespace {

bool stops_later(const Activities::Stop& a, const Activities::Stop& b) {
  return a.time_ns != b.time_ns ? a.time_ns > b.time_ns : a.slice.number < b.slice.number;
}

uint64_t innermost(const OpenSlices<Activities::Slice>& open) {
  return open.empty() ? 0 : open.entries().back().slice.number;
}

}  // namespace

Activities::Activities(const Workspace& workspace)
    : catalog_(workspace.catalog), charge_(workspace.budget, "open slices") {}

Activity Activities::begin(const Event& event) {
  Slice slice{++count_, event.type, std::string(event.name())};
  charge(slice, 1);
  if (event.kind == Kind::kAsyncBegin) {
    OpenSlices<Slice>& open = async_[event.value];
    const uint64_t parent = innermost(open);
    open.begin_slice(event_name(catalog_, event), std::move(slice));
    return {count_, parent};
  }

  Lane& lane = lanes_[event.track];
  const int64_t end_ns = event.kind == Kind::kComplete ? event.end_ns() : event.time_ns;
  const auto contains = [&](const Complete& outer) { return outer.end_ns > event.time_ns && outer.end_ns >= end_ns; };
  while (!lane.completes.empty() && !contains(lane.completes.back())) lane.completes.pop_back();
  const uint64_t parent = std::max(innermost(lane.open), lane.completes.empty() ? 0 : lane.completes.back().number);
  if (event.kind == Kind::kBegin) {
    lane.open.begin_slice(event_name(catalog_, event), std::move(slice));
  } else {
    lane.completes.push_back({count_, end_ns});
    stops_.push_back({end_ns, event.track, std::move(slice)});
    std::push_heap(stops_.begin(), stops_.end(), stops_later);
  }
  return {count_, parent};
}

std::optional<Activities::Slice> Activities::end(const Event& event) {
  std::optional<Slice> slice;
  if (event.kind == Kind::kEnd) {
    slice = lanes_[event.track].open.end_slice(event.name());
  } else if (const auto found = async_.find(event.value); found != async_.end()) {
    slice = found.value().end_slice(event.name());
    if (found->second.empty()) async_.erase(event.value);
  }
  if (slice) charge(*slice, -1);
  return slice;
}

uint64_t Activities::around_async(uint64_t key) const {
  const auto found = async_.find(key);
  return found == async_.end() ? 0 : innermost(found->second);
}

Activities::Stop Activities::take_stop() {
  std::pop_heap(stops_.begin(), stops_.end(), stops_later);
  Stop stop = std::move(stops_.back());
  stops_.pop_back();
  charge(stop.slice, -1);
  return stop;
}

void Activities::charge(const Slice& slice, int sign) {
  charge_.add(sign * static_cast<int64_t>(2 * sizeof(Stop) + slice.name.size()));
}

}  // namespace traceconv::nettrace_writer
