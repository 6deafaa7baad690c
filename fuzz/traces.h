// Whole conversions: a reader, the pipeline and a writer.
#pragma once

#include <string>
#include <vector>

#include "fuzz/targets.h"

namespace traceconv::fuzz {

// One for each built-in reader, with those of its flags that are among `words`.
std::vector<Target> reader_targets(const std::vector<std::string>& words);

}  // namespace traceconv::fuzz
