#include "app/pipeline/stages/window.h"

namespace traceconv {

void Window::filter(std::span<const Event> events, Chunk& out) {
  if (position_ == Position::kBefore && !clipper_) clipper_.emplace(time_at(start_ns_), workspace_);
  for (const Event& event : events) {
    if (position_ == Position::kBefore && event.time_ns >= time_at(start_ns_)) enter(false, out);
    if (position_ == Position::kInside && end_ns_ && event.time_ns >= time_at(*end_ns_)) leave(out);
    if (position_ == Position::kInside) {
      clipper_->follow(event, out, true);
      continue;
    }
    if (!event.has(Event::kDerived)) ++filtered_;
    if (clipper_) {
      clipper_->follow(event);
    } else if (event.kind == Kind::kSwitch) {
      end_wait(event.as_switch().next, out);
    }
  }
}

// If the trace `ends_here`, before the window, only slices that are known to reach into it are kept.
void Window::enter(bool ends_here, Chunk& out) {
  const Clipper::Cut cut = clipper_->cut();
  clipper_.emplace(end_ns_ ? time_at(*end_ns_) : kInt64Max, workspace_);
  position_ = Position::kInside;
  for (const ChunkPtr& going_on : {cut.waits, cut.carried}) {
    for (const Event& event : going_on->events) {
      if (!ends_here || event.kind == Kind::kComplete) clipper_->follow(event, out);
    }
  }
}

void Window::leave(Chunk& out) {
  const Clipper::Cut cut = clipper_->cut();
  clipper_.reset();
  position_ = Position::kAfter;
  for (const Event& end : cut.ends->events) out.add(end, data_of(end));
  waits_ = cut.waits;
  for (const Event& wait : waits_->events) waiting_[wait.track] = &wait;
}

void Window::end_wait(TrackId thread, Chunk& out) {
  if (const Event* wait = std::exchange(waiting_[thread], nullptr))
    out.add(Clipper::end_of_wait(*wait), data_of(*wait));
}

void Window::flush(Chunk& out) {
  if (position_ == Position::kBefore && clipper_) enter(true, out);
}

}  // namespace traceconv
