// Numbers and IR values as strict JSON.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "converter/base/buffer.h"
#include "converter/ir/value.h"

namespace traceconv {

// Room enough for a number.
constexpr size_t kMaxNumberSize = 32;
// Text is copied in blocks, so this many bytes behind a *padded* source must be readable.
constexpr size_t kSourcePadding = 16;
// Room enough for what a text, or packed values, of that size become.
constexpr size_t room_for(size_t source_size) { return 6 * source_size + 2 * kMaxNumberSize; }

// "0000" to "9999", the first digit in the lowest byte.
extern const std::array<uint32_t, 10000> kFourDigits;

// For a value below 10000.
inline char* store_leading_digits(char* to, uint64_t value) {
  const uint32_t digits = kFourDigits[value];
  const unsigned zeros = std::countr_zero((digits & 0x0f0f0f0f) | 0x01000000) / 8U;
  store(to, digits >> (8 * zeros));
  return to + 4 - zeros;
}

char* store_long_unsigned(char* to, uint64_t value);

[[gnu::always_inline]] inline char* store_unsigned(char* to, uint64_t value) {
  if (value < 10'000) return store_leading_digits(to, value);
  if (value < 100'000'000) return store(store_leading_digits(to, value / 10'000), kFourDigits[value % 10'000]);
  return store_long_unsigned(to, value);
}

inline uint64_t magnitude(int64_t value) { return value < 0 ? 0 - static_cast<uint64_t>(value) : value; }

// Exact: "12", or "12.034".
[[gnu::always_inline]] inline char* store_microseconds(char* to, int64_t time_ns) {
  if (time_ns < 0) *to++ = '-';
  const uint64_t size = magnitude(time_ns);
  to = store_unsigned(to, size / 1000);
  return size % 1000 == 0 ? to : store(to, (kFourDigits[size % 1000] & ~0xffU) | '.');
}

inline char* store_hex_byte(char* to, char byte) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  const auto bits = static_cast<uint8_t>(byte);
  return store(store(to, kHexDigits[bits >> 4]), kHexDigits[bits & 15]);
}

// "0x1f", with the quotes.
char* store_hex_string(char* to, uint64_t value);

// A quoted string, from padded UTF-8.
char* store_string(char* to, std::string_view padded);

// Whether an integer that JavaScript would round is written as a string.
enum class WideIntegers : uint8_t { kQuoted, kBare };

// Infinities and NaN become strings, pointers and bytes hex strings.
// It takes the next value of padded bytes, and needs room_for() their size.
char* store_value(char* to, ValueReader& padded, WideIntegers wide);

// Slower, and for any source.
void append_value(Buffer& to, const Value& value, WideIntegers wide);
void append_key(Buffer& to, std::string_view key);  // `"key":`

// Ends a list in which each item was followed by a comma.
inline char* close_list(char* to, char bracket) { return store(to[-1] == ',' ? to - 1 : to, bracket); }
inline void close_list(Buffer& to, char bracket) { to.advance_to(close_list(to.room(1), bracket)); }

}  // namespace traceconv
