#pragma once

#include "converter/ir/reader.h"

namespace traceconv::perf_script {

ReaderFormat reader_format();

}  // namespace traceconv::perf_script
