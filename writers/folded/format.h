#pragma once

#include "converter/ir/writer.h"

namespace traceconv::folded_writer {

WriterFormat writer_format();

}  // namespace traceconv::folded_writer
