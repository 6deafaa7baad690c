#pragma once

#include "converter/ir/reader.h"
#include "readers/pw_kernel/ring.h"

namespace traceconv::pw_kernel {

// Adds an event for each record: switches on CPU 0, and spans on the thread that was running.
void add_timeline(const Ring& ring, const Firmware& firmware, int64_t tick_hz, const Input& input, TraceBuilder& trace);

}  // namespace traceconv::pw_kernel
