#include "writers/common/json_text.h"

#include <charconv>
#include <cmath>

#include "converter/base/text/text.h"

namespace traceconv {

constexpr std::array<uint32_t, 10000> kFourDigits = [] {
  std::array<uint32_t, 10000> table{};
  for (uint32_t n = 0; n < table.size(); ++n) {
    table[n] = 0x30303030 | n / 1000 | n / 100 % 10 << 8 | n / 10 % 10 << 16 | n % 10 << 24;
  }
  return table;
}();

namespace {

constexpr uint64_t kLargestExactInteger = uint64_t{1} << 53;

// Copies a block, and returns how many of its first bytes need no escape.
[[gnu::always_inline]] inline size_t copy_block(char* to, const char* from) {
  using Block = unsigned char __attribute__((vector_size(kSourcePadding)));
  const auto block = load<Block>(from);
  store(to, block);
  const auto special = std::bit_cast<std::array<uint64_t, 2>>((block < ' ') | (block == '"') | (block == '\\'));
  if ((special[0] | special[1]) == 0) return sizeof(Block);
  return special[0] != 0 ? std::countr_zero(special[0]) / 8U : 8 + std::countr_zero(special[1]) / 8U;
}

char* store_escape(char* to, char byte) {
  constexpr std::string_view kMeanings = "\"\\\n\r\t";
  constexpr std::string_view kEscapes = "\"\\nrt";
  const size_t simple = kMeanings.find(byte);
  return simple == kMeanings.npos ? store_hex_byte(store_bytes(to, "\\u00"), byte)
                                  : store(store(to, '\\'), kEscapes[simple]);
}

[[gnu::always_inline]] inline char* store_quoted(char* to, std::string_view padded) {
  *to++ = '"';
  while (true) {
    const size_t plain = copy_block(to, padded.data());
    if (plain >= padded.size()) return store(to + padded.size(), '"');
    to += plain;
    if (plain != kSourcePadding) to = store_escape(to, padded[plain]);
    padded.remove_prefix(plain != kSourcePadding ? plain + 1 : plain);
  }
}

char* store_integer(char* to, bool negative, uint64_t size, WideIntegers wide) {
  const bool quoted = size > kLargestExactInteger && wide == WideIntegers::kQuoted;
  if (quoted) *to++ = '"';
  if (negative) *to++ = '-';
  to = store_unsigned(to, size);
  return quoted ? store(to, '"') : to;
}

char* store_double(char* to, double value) {
  if (std::isnan(value)) return store_bytes(to, "\"NaN\"");
  if (std::isinf(value)) return store_bytes(to, value < 0 ? "\"-Infinity\"" : "\"Infinity\"");
  char* end = std::to_chars(to, to + kMaxNumberSize, value).ptr;
  // Without a point or an exponent it would be read back as an integer.
  return std::string_view(to, end - to).find_first_of(".e") == std::string_view::npos ? store_bytes(end, ".0") : end;
}

char* store_hex_bytes(char* to, std::string_view bytes) {
  *to++ = '"';
  for (const char byte : bytes) to = store_hex_byte(to, byte);
  return store(to, '"');
}

[[gnu::noinline]] char* store_container(char* to, bool is_object, std::string_view padded, WideIntegers wide) {
  *to++ = is_object ? '{' : '[';
  for (ValueReader items(padded); items.more();) {
    if (is_object) to = store(store_quoted(to, items.key()), ':');
    to = store(store_value(to, items, wide), ',');
  }
  return close_list(to, is_object ? '}' : ']');
}

}  // namespace

char* store_long_unsigned(char* to, uint64_t value) {
  const uint64_t low = value % 100'000'000;
  return store(store(store_unsigned(to, value / 100'000'000), kFourDigits[low / 10'000]), kFourDigits[low % 10'000]);
}

char* store_hex_string(char* to, uint64_t value) {
  to = store_bytes(to, "\"0x");
  return store(std::to_chars(to, to + 16, value, 16).ptr, '"');
}

char* store_string(char* to, std::string_view padded) { return store_quoted(to, padded); }

[[gnu::flatten]] char* store_value(char* to, ValueReader& padded, WideIntegers wide) {
  const Value value = padded.value();
  switch (value.kind) {
    case ValueKind::kNull:
      break;
    case ValueKind::kBool:
      return value.bits != 0 ? store_bytes(to, "true") : store_bytes(to, "false");
    case ValueKind::kInt:
      return store_integer(to, value.as_int() < 0, magnitude(value.as_int()), wide);
    case ValueKind::kUint:
      return store_integer(to, false, value.bits, wide);
    case ValueKind::kPointer:
      return store_hex_string(to, value.bits);
    case ValueKind::kDouble:
      return store_double(to, value.as_double());
    case ValueKind::kString:
    case ValueKind::kNumber:
      return store_quoted(to, value.bytes);
    case ValueKind::kBytes:
      return store_hex_bytes(to, value.bytes);
    case ValueKind::kArray:
    case ValueKind::kObject:
      return store_container(to, value.kind == ValueKind::kObject, value.bytes, wide);
  }
  return store_bytes(to, "null");
}

void append_value(Buffer& to, const Value& value, WideIntegers wide) {
  thread_local Buffer packed;
  packed.clear();
  ValueWriter(packed).copy(value);
  store(packed.room(kSourcePadding), std::array<char, kSourcePadding>{});
  ValueReader in(packed.view());
  to.advance_to(store_value(to.room(room_for(packed.size())), in, wide));
}

void append_key(Buffer& to, std::string_view key) {
  append_json_string(to, key);
  to.push(':');
}

}  // namespace traceconv
