#pragma once

#include "converter/ir/reader.h"

namespace traceconv::perfetto {

ReaderFormat reader_format();

}  // namespace traceconv::perfetto
