#pragma once

#include "converter/ir/reader.h"

namespace traceconv::pw_kernel {

ReaderFormat reader_format();

}  // namespace traceconv::pw_kernel
