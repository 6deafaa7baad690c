#pragma once

#include <vector>

#include "writers/chrome_json/pages.h"

namespace traceconv::chrome_json_writer {

// Of an X and a B with one `ts`, Perfetto takes the X for the parent. So a slice that starts together with an
// unfinished one is written as a B and an E.
class FirstChildren {
 public:
  explicit FirstChildren(Pages& pages) : pages_(pages) {}

  // Takes each X and B in the folder's order, before it is written, and may turn an X into a B.
  void adapt(Line& line, const Event& event) {
    if (line.phase == 'B' || has_unfinished_) [[unlikely]]
      follow(line, event);
  }

  // Writes the ends, innermost first.
  void flush() {
    for (size_t i = ends_.size(); i-- > 0;) pages_.add(ends_[i], &rows_.events[i]);
    ends_.clear();
    rows_.clear();
    has_unfinished_ = false;
  }

 private:
  void follow(Line& line, const Event& event) {
    if (line.time_ns != time_ns_ || line.seat.pid != seat_.pid || line.seat.tid != seat_.tid) flush();
    time_ns_ = line.time_ns;
    seat_ = line.seat;
    has_unfinished_ |= line.phase == 'B';
    if (!has_unfinished_ || line.phase == 'B' || line.value == 0) return;
    line.phase = 'B';
    const int64_t end_ns = saturating_add(line.time_ns, static_cast<int64_t>(line.value));
    ends_.push_back({.phase = 'E', .start_nudge = line.end_nudge, .seat = line.seat, .time_ns = end_ns});
    rows_.add({.type = event.type, .track = event.track, .kind = Kind::kEnd}, {.name = event.name()});
  }

  Pages& pages_;
  bool has_unfinished_ = false;  // At this time and seat:
  int64_t time_ns_ = 0;
  Seat seat_;
  std::vector<Line> ends_;
  Chunk rows_;  // Of `ends_`.
};

}  // namespace traceconv::chrome_json_writer
