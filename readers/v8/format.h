#pragma once

#include "converter/ir/reader.h"

namespace traceconv::v8 {

ReaderFormat reader_format();

}  // namespace traceconv::v8
