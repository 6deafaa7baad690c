#pragma once

#include "converter/ir/writer.h"

namespace traceconv::nettrace_writer {

// NetTrace version 6, for PerfView and TraceEvent.
WriterFormat writer_format();

}  // namespace traceconv::nettrace_writer
