#pragma once

#include "converter/ir/writer.h"

namespace traceconv::pprof_writer {

WriterFormat writer_format();

}  // namespace traceconv::pprof_writer
