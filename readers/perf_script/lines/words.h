// perf pads each column to a fixed width, which tells apart numbers that look alike.
#pragma once

#include <algorithm>
#include <string_view>

#include "readers/common/linux/scan.h"

namespace traceconv::perf_script {

constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_hex_digit(char c) { return scan::is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f'); }

inline bool is_digits(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [](char c) { return scan::is_digit(c); });
}

inline std::string_view without_trailing_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

struct Word {
  std::string_view text;  // Empty if there is no word.
  size_t width = 0;       // With the blanks before it.
};

inline Word take_word(std::string_view& text) {
  size_t start = 0;
  while (start < text.size() && is_blank(text[start])) ++start;
  size_t end = start;
  while (end < text.size() && !is_blank(text[end])) ++end;
  const Word word{text.substr(start, end - start), end};
  text.remove_prefix(end);
  return word;
}

// `text` must not end in a blank. Removing `width` bytes from its end leaves it so.
inline Word last_word(std::string_view text) {
  size_t start = text.size();
  while (start > 0 && !is_blank(text[start - 1])) --start;
  return {text.substr(start), text.size() - without_trailing_blanks(text.substr(0, start)).size()};
}

// Without its line end.
inline std::string_view take_line(std::string_view& text) {
  std::string_view line = scan::take_until(text, '\n');
  while (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

}  // namespace traceconv::perf_script
