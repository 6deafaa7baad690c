// Perfetto to Perfetto, packet by packet. A survey counts the events. For a cut, a second pass plans what each part
// needs from beyond its edges, and a third writes the parts.
#pragma once

#include "converter/ir/reader.h"
#include "converter/ir/trace_copy.h"

namespace traceconv::perfetto {

// See ReaderFormat::copy.
std::unique_ptr<TraceCopy> open_copy(Input& input, TraceBuilder& trace, const CopyRequest& request);

}  // namespace traceconv::perfetto
