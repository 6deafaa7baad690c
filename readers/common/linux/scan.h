// Small steps for taking kernel text apart.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

#include "converter/base/bytes.h"

namespace traceconv::scan {

constexpr size_t kNotFound = std::string_view::npos;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_word_char(char c) { return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_'; }
constexpr bool contains(std::string_view text, std::string_view part) { return text.find(part) != kNotFound; }

// Removes and returns the text before the first `separator`, or all of it. The separator is removed too.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(taken.size() < text.size() ? taken.size() + 1 : text.size());
  return taken;
}

inline bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// What follows the first `marker`; empty without one.
inline std::string_view after(std::string_view text, std::string_view marker) {
  const size_t at = text.find(marker);
  return at == kNotFound ? std::string_view() : text.substr(at + marker.size());
}

// Removes the number that `text` starts with.
template <typename T>
std::optional<T> take_number(std::string_view& text, int base = 10) {
  T value{};
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (result.ec != std::errc()) return std::nullopt;
  text.remove_prefix(result.ptr - text.data());
  return value;
}

// The number that is all of `text`.
template <typename T>
std::optional<T> number(std::string_view text, int base = 10) {
  const std::optional<T> value = take_number<T>(text, base);
  return text.empty() ? value : std::nullopt;
}

// Decimal, or hex after "0x".
template <typename T>
std::optional<T> c_number(std::string_view text) {
  const int base = take_prefix(text, "0x") ? 16 : 10;
  return number<T>(text, base);
}

// Removes a number such as "12.5" from the start of `text`, and returns it times `unit_ns`, a power of ten.
inline std::optional<int64_t> take_decimal(std::string_view& text, int64_t unit_ns) {
  if (text.empty() || !is_digit(text.front())) return std::nullopt;
  const std::optional<int64_t> whole = take_number<int64_t>(text);
  if (!whole) return std::nullopt;
  int64_t fraction_ns = 0;
  if (take_prefix(text, ".")) {
    for (int64_t place_ns = unit_ns / 10; !text.empty() && is_digit(text.front()); place_ns /= 10) {
      fraction_ns += (text.front() - '0') * place_ns;
      text.remove_prefix(1);
    }
  }
  return saturating_add(saturating_mul(*whole, unit_ns), fraction_ns);
}

inline void skip_blanks(std::string_view& text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
}

}  // namespace traceconv::scan
