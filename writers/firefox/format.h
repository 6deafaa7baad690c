#pragma once

#include "converter/ir/writer.h"

namespace traceconv::firefox_writer {

WriterFormat writer_format();

}  // namespace traceconv::firefox_writer
