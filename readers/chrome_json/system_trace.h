#pragma once

#include "converter/ir/reader.h"
#include "readers/common/json/text_stream.h"

namespace traceconv::chrome_json {

// Reads the value of `systemTraceEvents`: a string of ftrace text, of any size, or Fuchsia's object of thread names
// and context switches. Returns whether it held anything.
bool read_system_trace(json::TextStream& text, TraceBuilder& trace);

}  // namespace traceconv::chrome_json
