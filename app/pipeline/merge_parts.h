// Recognises the parts of a split among the inputs of a merge.
#pragma once

#include <span>
#include <string_view>

#include "app/pipeline/source.h"

namespace traceconv {

// Like "part.0003.json".
bool is_named_like_a_part(std::string_view path);

// Sets what the sources say about parts. Parts are named alike, and follow one another in time by their numbers.
// The sources must have their offsets.
void find_parts(std::span<Source> sources);

}  // namespace traceconv
