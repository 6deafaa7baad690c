#pragma once

#include "converter/ir/writer.h"

namespace traceconv::flamegraph_writer {

WriterFormat writer_format();

}  // namespace traceconv::flamegraph_writer
