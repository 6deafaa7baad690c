#pragma once

#include "converter/ir/writer.h"

namespace traceconv::ir_writer {

WriterFormat writer_format();

}  // namespace traceconv::ir_writer
