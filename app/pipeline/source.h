#pragma once

#include <optional>
#include <string>

#include "app/pipeline/merge_links.h"
#include "app/pipeline/merge_rundown.h"
#include "app/pipeline/tally.h"
#include "converter/ir/trace_info.h"

namespace traceconv {

// One input of a conversion, once it is read.
struct Source {
  std::string name;
  std::string format;
  TraceInfo info;
  TimeSpan span;
  // Its processes and tracks have the ids from the previous source's limits up to these.
  uint32_t process_limit = 1;
  uint32_t track_limit = 1;
  int64_t offset_ns = 0;  // From its own times to those of the output.
  Rundown rundown{};      // These two are empty unless there are several sources.
  Links links{};

  // Where a part of a split meets the parts that come right before and after it.
  struct Seams {
    std::optional<int64_t> previous_ends_ns;
    std::optional<int64_t> next_starts_ns;
    int64_t last_ns = 0;  // Of the parts that follow without a gap.

    bool any() const { return previous_ends_ns || next_starts_ns; }
    bool joins_previous(int64_t time_ns) const { return previous_ends_ns && time_ns <= *previous_ends_ns; }
    bool joins_next(int64_t time_ns) const { return next_starts_ns && time_ns >= *next_starts_ns; }
  };
  Seams seams{};
  uint32_t first_part = 0;  // The first source that is a part of the same split, or else this one.
  uint32_t machine = 0;
};

}  // namespace traceconv
