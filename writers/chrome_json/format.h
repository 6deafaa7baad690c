#pragma once

#include "converter/ir/writer.h"

namespace traceconv::chrome_json_writer {

WriterFormat writer_format();

}  // namespace traceconv::chrome_json_writer
