#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace traceconv::folded {

// Holds every count of 64 bits exactly.
using Count = long double;

struct StackLine {
  std::string_view stack;
  int64_t whole = 0;
  std::optional<Count> decimal{};  // In place of `whole`, if the count has a point or an exponent.

  Count count() const { return decimal ? *decimal : static_cast<Count>(whole); }
};

// The count is what follows the last space or tab. It may have a sign, a fraction and an exponent.
std::optional<StackLine> parse_line(std::string_view text);

bool is_blank_or_comment(std::string_view text);

// Whether a count is a whole number, but for the noise of a double that was printed in full.
bool is_whole(Count count);

}  // namespace traceconv::folded
