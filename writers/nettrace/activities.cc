#include "writers/nettrace/activities.h"

#include <algorithm>

namespace traceconv::nettrace_writer {
namespace {

bool stops_later(const Activities::Stop& a, const Activities::Stop& b) {
  return a.time_ns != b.time_ns ? a.time_ns > b.time_ns : a.slice.number < b.slice.number;
}

int64_t bytes_of_stop(const Activities::Slice& slice) {
  return static_cast<int64_t>(2 * sizeof(Activities::Stop) + slice.heap_bytes());
}

}  // namespace

Activity Activities::begin(const Event& event) {
  Slice slice{++count_, event.type, std::string(event.name()), event.time_ns};
  uint64_t parent = around(event);
  const int64_t end_ns = event.kind == Kind::kComplete ? event.end_ns() : event.time_ns;
  if (event.kind != Kind::kAsyncBegin) {
    std::vector<Complete>& completes = completes_[event.track];
    const auto contains = [&](const Complete& outer) { return outer.end_ns > event.time_ns && outer.end_ns >= end_ns; };
    while (!completes.empty() && !contains(completes.back())) completes.pop_back();
    if (!completes.empty()) parent = std::max(parent, completes.back().number);
    if (event.kind == Kind::kComplete) completes.push_back({count_, end_ns});
  }
  if (event.kind == Kind::kComplete) {
    charge_.add(bytes_of_stop(slice));
    stops_.push_back({end_ns, event.track, std::move(slice)});
    std::push_heap(stops_.begin(), stops_.end(), stops_later);
  } else {
    slice.parent = parent;
    open_.begin(event, std::move(slice));
  }
  return {count_, parent};
}

// On a thread, a slice that outlasts its parent has most likely lost its end, so it is no parent to what follows.
std::optional<SliceTable<Activities::Slice>::Closed> Activities::end(const Event& event) {
  auto closed = open_.end(event);
  if (!closed || event.kind != Kind::kEnd) return closed;
  const auto open = closed->still_open;
  for (auto inner = open.rbegin(); inner != open.rend() && inner->slice.number > closed->slice.number; ++inner) {
    inner->slice.parent = closed->slice.parent;
    inner->slice.is_stray = inner->slice.start_ns < event.time_ns;
  }
  return closed;
}

Activities::Stop Activities::take_stop() {
  std::pop_heap(stops_.begin(), stops_.end(), stops_later);
  Stop stop = std::move(stops_.back());
  stops_.pop_back();
  charge_.add(-bytes_of_stop(stop.slice));
  return stop;
}

}  // namespace traceconv::nettrace_writer
