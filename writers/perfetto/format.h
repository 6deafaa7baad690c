#pragma once

#include "converter/ir/writer.h"

namespace traceconv::perfetto_writer {

WriterFormat writer_format();

}  // namespace traceconv::perfetto_writer
