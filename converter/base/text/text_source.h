// Bytes become text here. Text is UTF-8, or UTF-16 behind a byte-order mark, as Windows PowerShell writes it.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "converter/base/buffer.h"
#include "converter/base/input.h"

namespace traceconv {

// A mark may stand before any line or JSON document, because files are joined with `cat`. It counts in offsets.
inline std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\ufeff";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

// In a text that starts with carriage returns and no line feed, whether those arrive as line feeds.
enum class BareReturns : uint8_t { kEndLines, kStay };

// The input as UTF-8, whose bytes are what offsets count. Bytes that are no UTF-8 pass, for the reader to count.
std::unique_ptr<ByteSource> open_text(Input& input, BareReturns returns = BareReturns::kEndLines);

// What open_text() gives for the input's head, without a byte-order mark. It may lie in `storage`.
std::string_view text_head(const Input& input, Buffer& storage);

// Appends `size` bytes, or fewer at the end of the source. Returns how many.
size_t append_from(ByteSource& source, Buffer& to, size_t size);

}  // namespace traceconv
