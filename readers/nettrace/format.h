#pragma once

#include "converter/ir/reader.h"

namespace traceconv::nettrace {

// NetTrace versions 4 to 6.
ReaderFormat reader_format();

}  // namespace traceconv::nettrace
