#include "readers/folded/line.h"

#include <charconv>

#include "converter/base/bytes.h"
#include "converter/base/text/text.h"

namespace traceconv::folded {

std::optional<StackLine> parse_line(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t\r") + 1);
  const size_t gap = text.find_last_of(" \t");
  if (gap == std::string_view::npos) return std::nullopt;
  StackLine line{text.substr(0, gap)};
  const std::string_view number = text.substr(gap + 1);
  const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), line.count);
  if (error != std::errc()) return std::nullopt;

  std::string_view fraction = number.substr(end - number.data());
  if (fraction.empty()) return line;
  if (fraction.front() != '.') return std::nullopt;
  fraction.remove_prefix(1);
  if (fraction.find_first_not_of("0123456789") != std::string_view::npos) return std::nullopt;
  line.is_rounded = fraction.find_first_not_of('0') != std::string_view::npos;
  if (line.is_rounded && fraction.front() >= '5')
    line.count = saturating_add(line.count, number.front() == '-' ? -1 : 1);
  return line;
}

bool is_blank_or_comment(std::string_view text) { return text.starts_with('#') || trim(text).empty(); }

}  // namespace traceconv::folded
