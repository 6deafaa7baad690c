#include "app/pipeline/stages/window.h"

#include <fmt/format.h>

namespace traceconv {

void Window::filter(std::span<const Event> events, Chunk& out) {
  if (position_ == Position::kBefore && !clipper_) {
    edges_ = ask_for_edges_();
    clipper_.emplace(edges_.start_ns, workspace_);
  }
  for (const Event& event : events) {
    if (position_ == Position::kBefore && event.time_ns >= edges_.start_ns) enter(false, out);
    if (position_ == Position::kInside && event.time_ns >= edges_.end_ns && edges_.end_ns != kInt64Max) leave(out);
    if (event.has(kKeepWhole)) [[unlikely]] {
      out.events.emplace_back(event).flags &= ~kKeepWhole;
      continue;
    }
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
  clipper_.emplace(edges_.end_ns, workspace_);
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
  if (position_ == Position::kBefore && clipper_) enter(reached_ns_ < edges_.start_ns, out);
  if (position_ == Position::kInside && reached_ns_ >= edges_.end_ns && edges_.end_ns != kInt64Max) leave(out);
}

std::string Window::why_empty(const Report& counts) const {
  const int64_t first_ns = counts.start_ns.value_or(0);
  const int64_t last_ns = counts.end_ns.value_or(0);
  const bool is_after = edges_.start_ns >= last_ns || edges_.end_ns == kInt64Max;
  return fmt::format("{}; the trace lasts {}, from {} to {}",
                     is_after                      ? "--start is after the last event"
                     : edges_.start_ns <= first_ns ? "--end is before the first event"
                                                   : "no event is between --start and --end",
                     show_seconds(saturating_sub(last_ns, first_ns)), show_moment(first_ns), show_moment(last_ns));
}

}  // namespace traceconv
