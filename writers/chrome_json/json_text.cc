#include "writers/chrome_json/json_text.h"

#include <array>
#include <charconv>
#include <cmath>

#include "converter/base/text.h"

namespace traceconv::chrome_json_writer {
namespace {

constexpr uint64_t kLargestExactInteger = uint64_t{1} << 53;

// "0000" to "9999", the first digit in the lowest byte.
constexpr std::array<uint32_t, 10000> kFourDigits = [] {
  std::array<uint32_t, 10000> table{};
  for (uint32_t n = 0; n < table.size(); ++n) {
    table[n] = 0x30303030 | n / 1000 | n / 100 % 10 << 8 | n / 10 % 10 << 16 | n % 10 << 24;
  }
  return table;
}();

// For a value below 10000.
char* store_leading_digits(char* to, uint64_t value) {
  const uint32_t digits = kFourDigits[value];
  const int zeros = __builtin_ctz((digits & 0x0f0f0f0f) | 0x01000000) / 8;
  store(to, digits >> (8 * zeros));
  return to + 4 - zeros;
}

uint64_t magnitude(int64_t value) { return value < 0 ? 0 - static_cast<uint64_t>(value) : value; }

void append_integer(Buffer& to, bool negative, uint64_t size, WideIntegers wide) {
  const bool quoted = size > kLargestExactInteger && wide == WideIntegers::kQuoted;
  char* at = to.room(kMaxNumberSize);
  if (quoted) *at++ = '"';
  if (negative) *at++ = '-';
  at = store_unsigned(at, size);
  if (quoted) *at++ = '"';
  to.advance_to(at);
}

void append_double(Buffer& to, double value) {
  if (std::isnan(value)) return to.append("\"NaN\"");
  if (std::isinf(value)) return to.append(value < 0 ? "\"-Infinity\"" : "\"Infinity\"");
  char* start = to.room(kMaxNumberSize + 2);
  char* end = std::to_chars(start, start + kMaxNumberSize, value).ptr;
  // Without a point or an exponent it would be read back as an integer.
  if (std::string_view(start, end - start).find_first_of(".e") == std::string_view::npos) end = store_bytes(end, ".0");
  to.advance_to(end);
}

void append_container(Buffer& to, const Value& value, WideIntegers wide) {
  const bool is_object = value.kind == ValueKind::kObject;
  to.push(is_object ? '{' : '[');
  for (ValueReader items(value.bytes); items.more();) {
    if (is_object) append_key(to, items.key());
    append_value(to, items.value(), wide);
    to.push(',');
  }
  close_list(to, is_object ? '}' : ']');
}

}  // namespace

char* store_unsigned(char* to, uint64_t value) {
  if (value < 10'000) return store_leading_digits(to, value);
  if (value < 100'000'000) return store(store_leading_digits(to, value / 10'000), kFourDigits[value % 10'000]);
  const uint64_t low = value % 100'000'000;
  return store(store(store_unsigned(to, value / 100'000'000), kFourDigits[low / 10'000]), kFourDigits[low % 10'000]);
}

char* store_signed(char* to, int64_t value) {
  if (value < 0) *to++ = '-';
  return store_unsigned(to, magnitude(value));
}

char* store_microseconds(char* to, int64_t time_ns) {
  if (time_ns < 0) *to++ = '-';
  const uint64_t size = magnitude(time_ns);
  to = store_unsigned(to, size / 1000);
  return size % 1000 == 0 ? to : store(to, (kFourDigits[size % 1000] & ~0xffU) | '.');
}

void append_hex_string(Buffer& to, uint64_t value) {
  char* at = store_bytes(to.room(kMaxNumberSize), "\"0x");
  at = std::to_chars(at, at + 16, value, 16).ptr;
  *at++ = '"';
  to.advance_to(at);
}

void append_key(Buffer& to, std::string_view key) {
  append_json_string(to, key);
  to.push(':');
}

void append_value(Buffer& to, const Value& value, WideIntegers wide) {
  switch (value.kind) {
    case ValueKind::kNull:
      return to.append("null");
    case ValueKind::kBool:
      return value.bits != 0 ? to.append("true") : to.append("false");
    case ValueKind::kInt:
      return append_integer(to, value.as_int() < 0, magnitude(value.as_int()), wide);
    case ValueKind::kUint:
      return append_integer(to, false, value.bits, wide);
    case ValueKind::kPointer:
      return append_hex_string(to, value.bits);
    case ValueKind::kDouble:
      return append_double(to, value.as_double());
    case ValueKind::kString:
    case ValueKind::kNumber:
      return append_json_string(to, value.bytes);
    case ValueKind::kBytes:
      return append_json_string(to, to_hex(value.bytes));
    case ValueKind::kArray:
    case ValueKind::kObject:
      return append_container(to, value, wide);
  }
}

}  // namespace traceconv::chrome_json_writer
