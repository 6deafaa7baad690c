#pragma once

#include "converter/ir/reader.h"

namespace traceconv::ctf {

ReaderFormat reader_format();

}  // namespace traceconv::ctf
