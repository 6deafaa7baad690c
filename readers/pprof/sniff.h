#pragma once

#include <string_view>

#include "converter/ir/reader.h"

namespace traceconv::pprof {

// A pprof file has no magic number, so this checks that the start decodes as one.
Match sniff_profile(std::string_view head);

// What to call a file in one of the formats that pprof had before protobuf, or else empty.
std::string_view legacy_format_of(std::string_view head);

}  // namespace traceconv::pprof
