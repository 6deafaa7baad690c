#pragma once

#include "converter/ir/reader.h"

namespace traceconv::folded {

ReaderFormat reader_format();

}  // namespace traceconv::folded
