#pragma once

#include "converter/ir/reader.h"

namespace traceconv::otlp {

ReaderFormat reader_format();

}  // namespace traceconv::otlp
