#pragma once

#include "converter/ir/reader.h"

namespace traceconv::chrome_json {

ReaderFormat reader_format();

}  // namespace traceconv::chrome_json
