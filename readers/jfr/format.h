#pragma once

#include "converter/ir/reader.h"

namespace traceconv::jfr {

ReaderFormat reader_format();

}  // namespace traceconv::jfr
