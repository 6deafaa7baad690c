#include "readers/folded/line.h"

#include <charconv>
#include <cmath>

#include "converter/base/text/text.h"

namespace traceconv::folded {
namespace {

std::string_view without_last_blanks(std::string_view text) {
  while (text.ends_with(' ') || text.ends_with('\t')) text.remove_suffix(1);
  return text;
}

// "12e3" is rather an address than a count: no printf writes an exponent without a sign.
std::optional<Count> parse_decimal(std::string_view text) {
  if (text.find('.') == text.npos && text.find_first_of("+-", 1) == text.npos) return std::nullopt;
  Count count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  const bool fits = error == std::errc() && end == text.data() + text.size() && std::fabs(count) < 0x1p63L - 1;
  return fits ? std::optional(count) : std::nullopt;
}

}  // namespace

std::optional<StackLine> parse_line(std::string_view text) {
  text = without_last_blanks(text);
  const size_t gap = text.find_last_of(" \t");
  if (gap == std::string_view::npos) return std::nullopt;
  StackLine line{without_last_blanks(text.substr(0, gap))};
  const std::string_view number = text.substr(gap + 1);
  const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), line.whole);
  if (error == std::errc() && end == number.data() + number.size()) return line;
  line.decimal = parse_decimal(number);
  return line.decimal ? std::optional(line) : std::nullopt;
}

// A name may start with '#' too, as Ruby's "#<Class:Shop>#open" does.
bool is_blank_or_comment(std::string_view text) {
  if (!text.starts_with('#')) return trim(text).empty();
  const std::optional<StackLine> line = parse_line(text);
  if (!line || text[1] == ' ' || text[1] == '\t' || text[1] == '#') return true;
  return line->stack.find(';') == text.npos && (line->stack.ends_with(':') || line->stack.ends_with('='));
}

bool is_whole(Count count) { return std::fabs(count - std::round(count)) <= std::fabs(count) * 1e-15L; }

}  // namespace traceconv::folded
