#pragma once

#include <string>

#include "converter/ir/reader.h"

namespace traceconv {

// If the input is in a format that no reader reads: which, and what to do with it. Otherwise empty.
// `best` is how well it fits a built-in reader.
std::string describe_foreign_format(const Input& input, Match best);

}  // namespace traceconv
