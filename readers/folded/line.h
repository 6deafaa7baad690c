#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace traceconv::folded {

struct StackLine {
  std::string_view stack;
  int64_t count = 0;
  bool is_rounded = false;
};

// The count is what follows the last space or tab. It may have a sign and a fraction.
std::optional<StackLine> parse_line(std::string_view text);

bool is_blank_or_comment(std::string_view text);

}  // namespace traceconv::folded
