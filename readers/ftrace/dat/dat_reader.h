#pragma once

#include "converter/ir/reader.h"

namespace traceconv::ftrace {

// Reads trace-cmd's trace.dat, version 6 or 7.
void read_dat(Input& input, TraceBuilder& trace);

}  // namespace traceconv::ftrace
