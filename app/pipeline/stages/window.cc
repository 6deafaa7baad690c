#include "app/pipeline/stages/window.h"

namespace traceconv {

void Window::filter(std::span<const Event> events, Chunk& out) {
  if (position_ == Position::kBefore && !clipper_) clipper_.emplace(time_at(start_ns_), workspace_);
  for (const Event& event : events) {
    if (position_ == Position::kBefore && event.time_ns >= time_at(start_ns_)) enter(false, out);
    if (position_ == Position::kInside && end_ns_ && event.time_ns >= time_at(*end_ns_)) {
      const ChunkPtr ends = clipper_->cut().ends;
      for (const Event& end : ends->events) out.add(end, data_of(end));
      clipper_.reset();
      position_ = Position::kAfter;
    }
    if (position_ == Position::kInside) {
      out.events.push_back(clipper_->follow(event));
    } else {
      if (!event.has(Event::kDerived)) ++filtered_;
      if (clipper_) clipper_->follow(event);
    }
  }
}

// If the trace `ends_here`, before the window, only slices that are known to reach into it are kept.
void Window::enter(bool ends_here, Chunk& out) {
  const ChunkPtr carried = clipper_->cut().carried;
  clipper_.emplace(end_ns_ ? time_at(*end_ns_) : kInt64Max, workspace_);
  position_ = Position::kInside;
  for (const Event& event : carried->events) {
    if (!ends_here || event.kind == Kind::kComplete) out.add(clipper_->follow(event), data_of(event));
  }
}

void Window::flush(Chunk& out) {
  if (position_ == Position::kBefore && clipper_) enter(true, out);
}

}  // namespace traceconv
