// Whole conversions: a reader, the pipeline and a writer.
#pragma once

#include <cstddef>
#include <string_view>

namespace traceconv::fuzz {

// The number of combinations of a writer and a set of options.
size_t conversion_variants();

void convert_trace(std::string_view format, std::string_view bytes, size_t variant);

}  // namespace traceconv::fuzz
