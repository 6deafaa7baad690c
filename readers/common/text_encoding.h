// Text is UTF-8, or UTF-16 behind a byte-order mark, as Windows PowerShell writes redirected output.
#pragma once

#include <string_view>

#include "converter/ir/reader.h"

namespace traceconv {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

inline std::string_view without_byte_order_mark(std::string_view text) {
  return text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text;
}

// The input's head as UTF-8, without a byte-order mark. It may lie in `storage`.
std::string_view text_head(const Input& input, Buffer& storage);

// Gives `read` the input as UTF-8, with its byte-order mark. Offsets then count the bytes of that.
void read_as_utf8(Input& input, TraceBuilder& trace, void (*read)(Input&, TraceBuilder&));

}  // namespace traceconv
