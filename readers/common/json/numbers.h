// Numbers, from their text. None passes through a double unless it is one.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

#include "converter/ir/value.h"

namespace traceconv::json {

// The next three return -1 for other text: a std::optional would pass through memory, and double the reader's time.

// 1 to 8 digits. It reads 8 bytes.
[[gnu::always_inline]] inline int64_t parse_eight_digits(const char* text, size_t size) {
  uint64_t digits = (load<uint64_t>(text) ^ 0x3030303030303030) << (64 - 8 * size);
  if (((digits | (digits + 0x7676767676767676)) & 0x8080808080808080) != 0) return -1;
  digits = (digits * (10 * 0x100 + 1) >> 8) & 0x00ff00ff00ff00ff;
  digits = (digits * (100 * 0x10000 + 1) >> 16) & 0x0000ffff0000ffff;
  return static_cast<int64_t>(digits * (10000 * 0x100000000 + 1) >> 32);
}

// 1 to 16 digits, if they fit when multiplied by 1000. Eight bytes after `text` must be readable.
[[gnu::always_inline]] inline int64_t parse_short_integer(std::string_view text) {
  if (text.size() - 1 < 8) return parse_eight_digits(text.data(), text.size());
  if (text.size() - 1 >= 16) return -1;
  const int64_t high = parse_eight_digits(text.data(), text.size() - 8);
  const int64_t low = parse_eight_digits(text.data() + text.size() - 8, 8);
  return (high | low) < 0 || high >= 92'000'000 ? -1 : high * 100'000'000 + low;
}

// Microseconds as nanoseconds, if they are a short integer with at most three decimals; else -1.
[[gnu::always_inline]] inline int64_t parse_short_time(std::string_view text) {
  if (const int64_t whole = parse_short_integer(text); whole >= 0) return whole * 1000;
  for (size_t decimals = 3, scale = 1; decimals > 0; --decimals, scale *= 10) {
    if (text.size() <= decimals || text[text.size() - decimals - 1] != '.') continue;
    const int64_t whole = parse_short_integer(text.substr(0, text.size() - decimals - 1));
    const int64_t fraction = parse_eight_digits(text.data() + text.size() - decimals, decimals);
    return (whole | fraction) < 0 ? -1 : whole * 1000 + fraction * static_cast<int64_t>(scale);
  }
  return -1;
}

// `value` times `scale`, rounded once. kInt64Min if that is no number, or too large.
inline int64_t scaled_integer(double value, int64_t scale) {
  const auto factor = static_cast<double>(scale);
  if (!(std::fabs(value) * factor < 9e18)) return kInt64Min;
  const auto whole = static_cast<int64_t>(value);
  const double rest = (value - static_cast<double>(whole)) * factor;
  return whole * scale + (rest == 0 ? 0 : std::llround(rest));
}

// kInt; kUint above that; kDouble for a fraction or an exponent; kNumber, which points to `text`, for what those
// cannot hold. Nothing if it is no JSON number.
std::optional<Value> parse_number(std::string_view text);

bool is_number(std::string_view text);

// NaN and the infinities, as C, Python and JavaScript print them.
std::optional<double> parse_non_finite(std::string_view text);

// Decimal microseconds as nanoseconds, rounded once, a tie to even. Nothing if it is no number, or out of range.
std::optional<int64_t> parse_microseconds(std::string_view text);

}  // namespace traceconv::json
