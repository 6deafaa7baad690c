#include "readers/jfr/wire.h"

#include <bit>

#include "converter/base/text/text.h"

namespace traceconv::jfr {
namespace {

enum class Encoding : uint8_t { kNull, kEmpty, kKey, kUtf8, kUtf16, kLatin1 };

inline Encoding read_encoding(ByteCursor& in) {
  const auto tag = in.read<uint8_t>("a string");
  if (tag > static_cast<uint8_t>(Encoding::kLatin1)) in.fail("a string has an unknown encoding");
  return static_cast<Encoding>(tag);
}

// The JVM writes NUL as two bytes, and each half of a surrogate pair as three.
std::string from_modified_utf8(std::string_view text) {
  Buffer plain;
  const auto six_bits = [&text](size_t at) { return static_cast<uint8_t>(text[at]) & 0x3fU; };
  while (!text.empty()) {
    size_t used = 1;
    if (text.starts_with("\xc0\x80")) {
      plain.push('\0');
      used = 2;
    } else if (text.size() >= 6 && text[0] == '\xed' && text[3] == '\xed' && six_bits(1) >> 4 == 2 &&
               six_bits(4) >> 4 == 3) {
      append_utf8(plain,
                  0x10000 + ((six_bits(1) & 15) << 16 | six_bits(2) << 10 | (six_bits(4) & 15) << 6 | six_bits(5)));
      used = 6;
    } else {
      plain.push(text[0]);
    }
    text.remove_prefix(used);
  }
  return repair_utf8(plain.view());
}

void read_utf16(ByteCursor& in, uint64_t count, std::string& to) {
  for (; count != 0 && !in.empty() && static_cast<uint8_t>(in.rest()[0]) < 0x80; --count)
    to += in.read<char>("a string");
  if (count == 0) return;
  Buffer units;
  for (; count != 0; --count) units.put(static_cast<uint16_t>(read_number(in, "a string")));
  Buffer text;
  append_utf8_from_utf16(text, units.view());
  to += text.view();
}

}  // namespace

uint64_t read_long_number(ByteCursor& in, const char* what) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 56; shift += 7) {
    const auto byte = in.read<uint8_t>(what);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return value | uint64_t{in.read<uint8_t>(what)} << 56;
}

// Takes all the numbers that end within eight bytes at once.
void skip_numbers(ByteCursor& in, uint64_t count) {
  const std::string_view bytes = in.rest();
  size_t at = 0;
  while (count >= sizeof(uint64_t) && at + kLongestNumber <= bytes.size()) {
    const uint64_t last_bytes = ~load<uint64_t>(bytes.data() + at) & 0x8080808080808080;
    at += last_bytes == 0 ? kLongestNumber : sizeof(uint64_t) - std::countl_zero(last_bytes) / 8U;
    count -= last_bytes == 0 ? 1 : (last_bytes >> 7) * 0x0101010101010101 >> 56;
  }
  in.skip(at, "a number");
  for (; count != 0; --count) read_number(in, "a number");
}

std::optional<uint64_t> read_string(ByteCursor& in, std::string& to) {
  const Encoding encoding = read_encoding(in);
  if (encoding <= Encoding::kEmpty) return std::nullopt;
  const uint64_t number = read_number(in, "a string");
  if (encoding == Encoding::kKey) return number;
  if (encoding == Encoding::kUtf16) {
    read_utf16(in, number, to);
  } else if (const std::string_view bytes = in.bytes(number, "a string"); encoding == Encoding::kLatin1) {
    Buffer text;
    for (const char byte : bytes) append_utf8(text, static_cast<uint8_t>(byte));
    to += text.view();
  } else if (is_utf8(bytes)) {
    to += bytes;
  } else {
    to += from_modified_utf8(bytes);
  }
  return std::nullopt;
}

bool is_string_key(std::string_view string) { return string.starts_with(static_cast<char>(Encoding::kKey)); }

void skip_string(ByteCursor& in) {
  const Encoding encoding = read_encoding(in);
  if (encoding <= Encoding::kEmpty) return;
  const uint64_t number = read_number(in, "a string");
  if (encoding == Encoding::kUtf16) return skip_numbers(in, number);
  if (encoding != Encoding::kKey) in.skip(number, "a string");
}

}  // namespace traceconv::jfr
