#pragma once

#include "converter/ir/reader.h"

namespace traceconv::perf {

// Linux perf's recordings, in file, pipe and directory form, and simpleperf's.
ReaderFormat reader_format();

}  // namespace traceconv::perf
