#include "app/pipeline/stages/clipper.h"

#include <algorithm>

namespace traceconv {

void Clipper::remember_latest(Kept& latest, const Event& event) {
  latest.number = ++kept_;
  latest.event.assign(event);
}

Event Clipper::follow(const Event& event) {
  Event passed = event;
  if (begins_slice(event.kind)) {
    open_.begin(event, keep(event));
  } else if (ends_slice(event.kind)) {
    open_.end(event);
  } else if (event.kind == Kind::kComplete && event.end_ns() > edge_ns_) {
    charge_.add(static_cast<int64_t>(2 * sizeof(Kept) + event.data_size));
    crossing_.push_back(keep(event));
    passed.value = saturating_sub(edge_ns_, event.time_ns);
  } else if (event.kind == Kind::kCounter) {
    remember_latest(counters_[event.track], event);
  } else if (event.kind == Kind::kSwitch && event.cpu != Event::kNoCpu) {
    remember_latest(switches_[event.cpu], event);
  }
  return passed;
}

Clipper::Cut Clipper::cut() {
  std::vector<const Kept*> going_on;
  const auto gather = [&](const Kept& kept) {
    if (kept.number != 0) going_on.push_back(&kept);
  };
  open_.for_each(gather);
  std::for_each(crossing_.begin(), crossing_.end(), gather);
  for (uint32_t i = 0; i < counters_.size(); ++i) gather(counters_[TrackId{i}]);
  for (const auto& on_cpu : switches_) {
    if (on_cpu.second.event->as_switch().next != TrackId::kNone) gather(on_cpu.second);
  }
  std::sort(going_on.begin(), going_on.end(), [](const Kept* a, const Kept* b) { return a->number < b->number; });

  auto ends = std::make_shared<Chunk>();
  for (auto kept = going_on.rbegin(); kept != going_on.rend(); ++kept) {
    const Event& begin = *(*kept)->event;
    if (!begins_slice(begin.kind)) continue;
    Event& end = ends->add(begin, data_of(begin));
    end.time_ns = edge_ns_;
    end.kind = begin.kind == Kind::kBegin ? Kind::kEnd : Kind::kAsyncEnd;
    end.flags |= Event::kDerived;
  }
  auto carried = std::make_shared<Chunk>();
  for (const Kept* kept : going_on) {
    Event event = *kept->event;
    if (event.kind == Kind::kComplete) event.value = saturating_sub(event.end_ns(), edge_ns_);
    if (event.kind == Kind::kSwitch) {
      Switch change = event.as_switch();
      change.prev_known = false;
      event.track = change.next;
      event.value = std::bit_cast<uint64_t>(change);
    }
    event.time_ns = edge_ns_;
    event.flags |= Event::kDerived;
    carried->add(event, data_of(event));
  }
  return {ends, carried};
}

}  // namespace traceconv
