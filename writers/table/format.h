#pragma once

#include "converter/ir/writer.h"

namespace traceconv::table_writer {

WriterFormat writer_format();

}  // namespace traceconv::table_writer
