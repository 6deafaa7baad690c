#pragma once

#include <optional>

#include "converter/ir/chunk.h"

namespace traceconv {

// The args by which a piece of a slice says that it is one.
struct ClipMarks {
  std::optional<int64_t> before_ns;  // How long the slice had lasted when the piece begins.
  bool goes_on = false;              // After the piece. An end may say so for its begin.
  std::optional<int64_t> full_ns;    // Unknown if the slice was a begin and an end.

  static ClipMarks of(const Event& event);
  bool any() const { return before_ns || goes_on; }
  // When the whole slice began.
  int64_t start_ns(const Event& piece) const { return saturating_sub(piece.time_ns, before_ns.value_or(0)); }

  // Adds a copy of `event` to `to`, with these marks in place of its own.
  Event& add_marked(const Event& event, Chunk& to) const;
};

}  // namespace traceconv
