#pragma once

#include "converter/ir/reader.h"

namespace traceconv::speedscope {

ReaderFormat reader_format();

}  // namespace traceconv::speedscope
