#pragma once

#include "converter/ir/reader.h"

namespace traceconv::pprof {

ReaderFormat reader_format();

}  // namespace traceconv::pprof
