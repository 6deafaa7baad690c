#pragma once

#include "readers/perf/recording.h"

namespace traceconv::perf {

// Gives each tracepoint event its format, once the tracing data has been read.
void find_tracepoints(Recording& recording);

// Names each event: as the recording does, or else by its type and config. No worker may be using the events.
void name_events(Recording& recording);

// Marks the events of `perf record --off-cpu`, which only their names tell from other BPF output.
void find_off_cpu_events(Recording& recording);

}  // namespace traceconv::perf
