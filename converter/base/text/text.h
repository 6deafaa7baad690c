// Text from a trace is data: these make it safe for a file or a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "converter/base/buffer.h"

namespace traceconv {

bool is_utf8(std::string_view text);
// Replaces each byte that is not part of a UTF-8 character with U+FFFD.
std::string repair_utf8(std::string_view text);
// `text` itself if it is UTF-8; otherwise a repaired copy, kept in `scratch`.
std::string_view as_utf8(std::string_view text, std::string& scratch);
// The longest start of `text` that has at most `size` bytes and does not end inside a character.
std::string_view cut_utf8(std::string_view text, size_t size);
// A surrogate, or a value that is no character, becomes U+FFFD.
void append_utf8(Buffer& to, uint32_t code_point);

// Little-endian UTF-16 to UTF-8 and back. `text` must be valid UTF-8.
void append_utf8_from_utf16(Buffer& to, std::string_view units);
void append_utf16(Buffer& to, std::string_view text);

// The text before the first NUL, or all of it.
inline std::string_view until_nul(std::string_view text) { return text.substr(0, text.find('\0')); }
// Without the spaces, tabs and line ends at either end.
std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::string to_hex(std::string_view bytes);

// Writes control characters, direction overrides and bad bytes as escapes.
std::string printable(std::string_view text);

// A quoted JSON string. `text` must be valid UTF-8.
void append_json_string(Buffer& to, std::string_view text);

}  // namespace traceconv
