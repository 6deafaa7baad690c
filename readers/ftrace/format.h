#pragma once

#include "converter/ir/reader.h"

namespace traceconv::ftrace {

// Linux ftrace: trace.dat, and text from tracefs, trace-cmd, atrace and systrace.
ReaderFormat reader_format();

}  // namespace traceconv::ftrace
