// Numbers, from their text. None passes through a double unless it is one.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "converter/ir/value.h"

namespace traceconv::chrome_json {

// The value of 1 to 8 digits, or nothing if a byte is no digit. Reads 8 bytes.
inline std::optional<uint64_t> parse_eight_digits(const char* text, size_t size) {
  uint64_t digits = (load<uint64_t>(text) ^ 0x3030303030303030) << (64 - 8 * size);
  if (((digits | (digits + 0x7676767676767676)) & 0x8080808080808080) != 0) return std::nullopt;
  digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
  digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffff;
  return (digits * 10000 + (digits >> 32)) & 0xffffffff;
}

// The common case: nothing but 1 to 15 digits. Eight bytes after `text` must be readable.
inline std::optional<uint64_t> parse_short_integer(std::string_view text) {
  if (text.size() - 1 < 8) return parse_eight_digits(text.data(), text.size());
  if (text.size() - 1 >= 15) return std::nullopt;
  const std::optional<uint64_t> high = parse_eight_digits(text.data(), text.size() - 8);
  const std::optional<uint64_t> low = parse_eight_digits(text.data() + text.size() - 8, 8);
  if (!high || !low) return std::nullopt;
  return *high * 100'000'000 + *low;
}

// kInt; kUint above that; kDouble for a fraction or an exponent; kNumber, which points to `text`, for what those
// cannot hold. Nothing if it is no JSON number.
std::optional<Value> parse_number(std::string_view text);

// NaN and the infinities, as C, Python and JavaScript print them.
std::optional<double> parse_non_finite(std::string_view text);

// Decimal microseconds as nanoseconds, rounded once, a tie to even. Nothing if it is no number, or out of range.
std::optional<int64_t> parse_microseconds(std::string_view text);

}  // namespace traceconv::chrome_json
