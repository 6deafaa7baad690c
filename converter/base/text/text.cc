#include "converter/base/text/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace traceconv {
namespace {

constexpr uint32_t kReplacement = 0xfffd;
constexpr uint64_t kEachByte = 0x0101010101010101;
constexpr uint64_t kHighBits = 0x80 * kEachByte;
constexpr std::string_view kHexDigits = "0123456789abcdef";

bool is_surrogate(uint32_t unit) { return unit >= 0xd800 && unit <= 0xdfff; }
bool is_continuation(char byte) { return (static_cast<uint8_t>(byte) & 0xc0) == 0x80; }

struct Character {
  uint32_t code_point;
  size_t size;  // 0 if the text does not start with a character.
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const auto size = static_cast<size_t>(std::countl_one(lead));
  if (size < 2 || size > 4 || size > text.size()) return {kReplacement, 0};
  uint32_t code_point = lead & (0x7fU >> size);
  for (size_t i = 1; i < size; ++i) {
    if (!is_continuation(text[i])) return {kReplacement, 0};
    code_point = code_point << 6 | (static_cast<uint8_t>(text[i]) & 0x3fU);
  }
  constexpr uint32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  if (code_point < kLeast[size] || code_point > 0x10ffff || is_surrogate(code_point)) return {kReplacement, 0};
  return {code_point, size};
}

size_t utf8_prefix_size(std::string_view text) {
  size_t at = 0;
  while (at < text.size()) {
    if (at + 8 <= text.size() && (load<uint64_t>(text.data() + at) & kHighBits) == 0) {
      at += 8;
    } else if (text.size() >= 8 && at + 8 > text.size() &&
               (load<uint64_t>(text.data() + text.size() - 8) & kHighBits) == 0) {
      return text.size();
    } else if (const size_t size = first_character(text.substr(at)).size; size != 0) {
      at += size;
    } else {
      break;
    }
  }
  return at;
}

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

bool is_utf8(std::string_view text) { return utf8_prefix_size(text) == text.size(); }

std::string repair_utf8(std::string_view text) {
  std::string repaired;
  while (true) {
    const size_t good = utf8_prefix_size(text);
    repaired.append(text.substr(0, good));
    if (good == text.size()) return repaired;
    repaired.append("\xef\xbf\xbd");
    text.remove_prefix(good + 1);
  }
}

std::string_view as_utf8(std::string_view text, std::string& scratch) {
  if (is_utf8(text)) return text;
  scratch = repair_utf8(text);
  return scratch;
}

std::string_view cut_utf8(std::string_view text, size_t size) {
  if (text.size() <= size) return text;
  while (size > 0 && is_continuation(text[size])) --size;
  return text.substr(0, size);
}

void append_utf8(Buffer& to, uint32_t code_point) {
  if (code_point < 0x80) return to.push(static_cast<char>(code_point));
  if (is_surrogate(code_point) || code_point > 0x10ffff) code_point = kReplacement;
  const int size = 2 + static_cast<int>(code_point >= 0x800) + static_cast<int>(code_point >= 0x10000);
  to.push(static_cast<char>(0xff00U >> size | code_point >> (6 * (size - 1))));
  for (int i = size - 2; i >= 0; --i) to.push(static_cast<char>(0x80 | (code_point >> (6 * i) & 0x3f)));
}

void append_utf8_from_utf16(Buffer& to, std::string_view units) {
  for (size_t at = 0; at + 2 <= units.size(); at += 2) {
    uint32_t unit = load<uint16_t>(units.data() + at);
    if ((unit & 0xfc00) == 0xd800 && at + 4 <= units.size()) {
      if (const uint32_t low = load<uint16_t>(units.data() + at + 2); (low & 0xfc00) == 0xdc00) {
        unit = 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff));
        at += 2;
      }
    }
    append_utf8(to, unit);
  }
}

void append_utf16(Buffer& to, std::string_view text) {
  char* at = to.room(2 * text.size());
  while (!text.empty()) {
    const Character c = first_character(text);
    text.remove_prefix(std::max<size_t>(c.size, 1));
    if (c.code_point < 0x10000) {
      at = store(at, static_cast<uint16_t>(c.code_point));
    } else {
      at = store(at, static_cast<uint16_t>(0xd800 | (c.code_point - 0x10000) >> 10));
      at = store(at, static_cast<uint16_t>(0xdc00 | (c.code_point & 0x3ff)));
    }
  }
  to.advance_to(at);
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
    const Character c = first_character(text);
    if (c.size == 0 || (c.size == 1 && disturbs_terminal(c.code_point))) {
      shown += "\\x" + to_hex(text.substr(0, 1));
    } else if (disturbs_terminal(c.code_point)) {
      shown += fmt::format("\\u{:04x}", c.code_point);
    } else {
      shown += text.substr(0, c.size);
    }
    text.remove_prefix(std::max<size_t>(c.size, 1));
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
