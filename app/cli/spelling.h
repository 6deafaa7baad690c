#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace traceconv::cli {

// The word of `known` that `typed` most likely stands for, by a slip or two of the keys or as its start.
std::optional<std::string> likely_meant(std::string_view typed, std::span<const std::string> known);

}  // namespace traceconv::cli
