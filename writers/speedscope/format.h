#pragma once

#include "converter/ir/writer.h"

namespace traceconv::speedscope_writer {

WriterFormat writer_format();

}  // namespace traceconv::speedscope_writer
