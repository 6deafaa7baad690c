// What surrounds the events: the packets that open a trace, and compression.
#pragma once

#include "converter/base/buffer.h"
#include "converter/ir/trace_info.h"

namespace traceconv::perfetto_writer {

// The clocks and the trace's attributes. `shift_ns` has been added to every time.
void write_opening(const TraceInfo& info, int64_t shift_ns, Buffer& packets);

// Appends the same packets, gathered into compressed ones. Safe on any thread.
void compress_packets(std::string_view packets, Buffer& to);

}  // namespace traceconv::perfetto_writer
