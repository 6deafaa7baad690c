#pragma once

#include <string>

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
  Rundown rundown{};      // Empty unless there are several sources.
};

}  // namespace traceconv
