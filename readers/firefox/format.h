#pragma once

#include "converter/ir/reader.h"

namespace traceconv::firefox {

ReaderFormat reader_format();

}  // namespace traceconv::firefox
