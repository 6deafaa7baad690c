#include "converter/base/text/text.h"

#include <fmt/format.h>
#include <simdjson.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <utility>

namespace traceconv {
namespace {

constexpr uint16_t kReplacement = 0xfffd;
constexpr uint64_t kEachByte = 0x0101010101010101;
constexpr uint64_t kHighBits = 0x80 * kEachByte;
constexpr std::string_view kHexDigits = "0123456789abcdef";

bool is_surrogate(uint32_t unit) { return unit >= 0xd800 && unit <= 0xdfff; }

bool is_ascii(std::string_view text) {
  uint64_t bits = 0;
  if (text.size() < 8) {
    for (const char byte : text) bits |= static_cast<uint8_t>(byte);
  } else {
    for (size_t at = 0; at + 8 < text.size(); at += 8) bits |= load<uint64_t>(text.data() + at);
    bits |= load<uint64_t>(text.data() + text.size() - 8);
  }
  return (bits & kHighBits) == 0;
}

std::string_view take_valid_utf8(std::string_view& text) {
  const std::string_view valid(text.begin(), utf8::find_invalid(text.begin(), text.end()));
  text.remove_prefix(valid.size());
  return valid;
}

// utfcpp's iterators over UTF-16 that may be unaligned. It needs surrogates in pairs, so a lone one reads as U+FFFD.
struct UnitReader {
  std::string_view units;
  size_t at;

  uint16_t unit(size_t offset) const { return offset < units.size() ? load<uint16_t>(units.data() + offset) : 0; }
  uint16_t operator*() const {
    const auto is_pair = [this](size_t first) { return unit(first) >> 10 == 0x36 && unit(first + 2) >> 10 == 0x37; };
    return !is_surrogate(unit(at)) || is_pair(at) || is_pair(at - 2) ? unit(at) : kReplacement;
  }
  UnitReader operator++(int) { return {units, std::exchange(at, at + 2)}; }
  bool operator==(const UnitReader& other) const { return at == other.at; }
};

struct StoredUnit {
  char bytes[2];

  StoredUnit& operator=(uint16_t unit) {
    store(bytes, unit);
    return *this;
  }
};

// Whether any of eight bytes is a quote, a backslash or a control character.
bool needs_json_escape(uint64_t word) {
  const auto below = [](uint64_t bytes, uint64_t limit) { return (bytes - limit * kEachByte) & ~bytes; };
  return ((below(word, 0x20) | below(word ^ ('"' * kEachByte), 1) | below(word ^ ('\\' * kEachByte), 1)) & kHighBits) !=
         0;
}

// Copies sixteen bytes, and says whether they can stay as they are.
bool copy_if_plain(char* to, const char* from) {
  using Block = unsigned char __attribute__((vector_size(16)));
  const auto block = load<Block>(from);
  store(to, block);
  const auto special = std::bit_cast<std::array<uint64_t, 2>>((block < ' ') | (block == '"') | (block == '\\'));
  return (special[0] | special[1]) == 0;
}

// Most long texts need no escape. The last block may overlap the one before it.
bool append_if_plain(Buffer& to, std::string_view text) {
  constexpr size_t kBlock = 16;
  if (text.size() < kBlock) return false;
  char* at = store(to.room(text.size() + 2), '"');
  const size_t last = text.size() - kBlock;
  for (size_t done = 0; done < last; done += kBlock) {
    if (!copy_if_plain(at + done, text.data() + done)) return false;
  }
  if (!copy_if_plain(at + last, text.data() + last)) return false;
  to.advance_to(store(at + text.size(), '"'));
  return true;
}

char* store_json_byte(char* to, char byte) {
  const auto code = static_cast<uint8_t>(byte);
  if (code >= 0x20 && byte != '"' && byte != '\\') return store(to, byte);
  constexpr std::string_view kShort = "\"\\\n\r\t";
  if (const size_t index = kShort.find(byte); index != std::string_view::npos)
    return store(store(to, '\\'), "\"\\nrt"[index]);
  return store(store(store_bytes(to, "\\u00"), kHexDigits[code >> 4]), kHexDigits[code & 15]);
}

bool disturbs_terminal(uint32_t c) {
  const bool control = c < 0x20 || (c >= 0x7f && c <= 0x9f);
  const bool reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
  return control || reorders;
}

}  // namespace

// Most texts are short names, for which simdjson's setup costs more than the check.
bool is_utf8(std::string_view text) { return is_ascii(text) || simdjson::validate_utf8(text); }

std::string repair_utf8(std::string_view text) {
  if (is_utf8(text)) return std::string(text);
  std::string repaired(take_valid_utf8(text));
  while (!text.empty()) {
    text.remove_prefix(1);
    repaired.append("\ufffd").append(take_valid_utf8(text));
  }
  return repaired;
}

std::string_view as_utf8(std::string_view text, std::string& scratch) {
  if (is_utf8(text)) return text;
  scratch = repair_utf8(text);
  return scratch;
}

std::string_view cut_utf8(std::string_view text, size_t size) {
  if (text.size() <= size) return text;
  while (size > 0 && (text[size] & 0xc0) == 0x80) --size;
  return text.substr(0, size);
}

void append_utf8(Buffer& to, uint32_t code_point) {
  const bool is_character = !is_surrogate(code_point) && code_point <= 0x10ffff;
  to.advance_to(utf8::unchecked::append(is_character ? code_point : kReplacement, to.room(4)));
}

void append_utf8_from_utf16(Buffer& to, std::string_view units) {
  units.remove_suffix(units.size() % 2);
  char* room = to.room(units.size() / 2 * 3);
  to.advance_to(utf8::unchecked::utf16to8(UnitReader{units, 0}, UnitReader{units, units.size()}, room));
}

void append_utf16(Buffer& to, std::string_view text) {
  std::string repaired;
  text = as_utf8(text, repaired);
  auto* room = reinterpret_cast<StoredUnit*>(to.room(2 * text.size()));
  to.advance_to(reinterpret_cast<char*>(utf8::unchecked::utf8to16(text.begin(), text.end(), room)));
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string to_hex(std::string_view bytes) {
  std::string hex(2 * bytes.size(), '0');
  char* at = hex.data();
  for (const char byte : bytes)
    at = store(store(at, kHexDigits[static_cast<uint8_t>(byte) >> 4]), kHexDigits[byte & 15]);
  return hex;
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::string_view valid = take_valid_utf8(text);
    for (const char* at = valid.data(); at != valid.data() + valid.size();) {
      const char* start = at;
      if (const uint32_t c = utf8::unchecked::next(at); !disturbs_terminal(c)) {
        shown.append(start, at);
      } else {
        shown += c < 0x80 ? fmt::format("\\x{:02x}", c) : fmt::format("\\u{:04x}", c);
      }
    }
    if (text.empty()) break;
    shown += "\\x" + to_hex(text.substr(0, 1));
    text.remove_prefix(1);
  }
  return shown;
}

void append_json_string(Buffer& to, std::string_view text) {
  constexpr size_t kPiece = 4096;
  constexpr size_t kLongestEscape = 6;
  if (append_if_plain(to, text)) return;
  to.push('"');
  for (; !text.empty(); text.remove_prefix(std::min(kPiece, text.size()))) {
    const size_t size = std::min(kPiece, text.size());
    const char* from = text.data();
    char* at = to.room(size * kLongestEscape);
    size_t done = 0;
    for (; done + 8 <= size && !needs_json_escape(load<uint64_t>(from + done)); done += 8)
      at = store(at, load<uint64_t>(from + done));
    // The last eight bytes may overlap what is done.
    if (done != 0 && done + 8 > size && !needs_json_escape(load<uint64_t>(from + size - 8))) {
      at = store(at + (size - done) - 8, load<uint64_t>(from + size - 8));
      done = size;
    }
    for (; done < size; ++done) at = store_json_byte(at, from[done]);
    to.advance_to(at);
  }
  to.push('"');
}

}  // namespace traceconv
