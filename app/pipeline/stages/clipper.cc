#include "app/pipeline/stages/clipper.h"

#include <algorithm>

namespace traceconv {

void Clipper::remember_latest(Kept& latest, const Event& event) {
  latest.number = ++kept_;
  latest.event.assign(event);
}

void Clipper::add(const Event& event) {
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
  if (next_ != nullptr) next_->add(passed);
}

void Clipper::finish() {
  if (next_ != nullptr) next_->finish();
}

void Clipper::end_at_edge(const Event& begin) {
  Event end = begin;
  end.time_ns = edge_ns_;
  end.kind = begin.kind == Kind::kBegin ? Kind::kEnd : Kind::kAsyncEnd;
  end.flags |= Event::kDerived;
  next_->add(end);
}

std::shared_ptr<Chunk> Clipper::cut() {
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

  for (auto kept = going_on.rbegin(); kept != going_on.rend() && next_ != nullptr; ++kept) {
    if (begins_slice((*kept)->event->kind)) end_at_edge(*(*kept)->event);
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
  return carried;
}

void Window::add(const Event& event) {
  if (position_ == Position::kBefore) {
    if (clipper_ == nullptr) clipper_ = std::make_unique<Clipper>(time_at(start_ns_), workspace_, nullptr);
    if (event.time_ns >= time_at(start_ns_)) enter(false);
  }
  if (position_ == Position::kInside && end_ns_ && event.time_ns >= time_at(*end_ns_)) {
    clipper_->cut();
    clipper_ = nullptr;
    position_ = Position::kAfter;
  }
  if (position_ != Position::kInside && !event.has(Event::kDerived)) ++filtered_;
  if (clipper_ != nullptr) clipper_->add(event);
}

// If the trace `ends_here`, before the window, only slices that are known to reach into it are kept.
void Window::enter(bool ends_here) {
  const std::shared_ptr<Chunk> carried = clipper_->cut();
  clipper_ = std::make_unique<Clipper>(end_ns_ ? time_at(*end_ns_) : kInt64Max, workspace_, &next_);
  position_ = Position::kInside;
  for (const Event& event : carried->events) {
    if (!ends_here || event.kind == Kind::kComplete) clipper_->add(event);
  }
}

void Window::finish() {
  if (position_ == Position::kBefore && clipper_ != nullptr) enter(true);
  next_.finish();
}

}  // namespace traceconv
