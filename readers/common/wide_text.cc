#include "readers/common/wide_text.h"

#include <cstdint>

#include "converter/base/text/text.h"

namespace traceconv {

size_t wide_text_size(std::string_view bytes, size_t unit) {
  size_t size = 0;
  while (size + unit <= bytes.size() && bytes.substr(size, unit).find_first_not_of('\0') != std::string_view::npos)
    size += unit;
  return size;
}

void append_wide_text(Buffer& to, std::string_view bytes, size_t unit, ByteOrder order) {
  Buffer utf16;
  for (size_t at = 0; at + unit <= bytes.size(); at += unit) {
    if (unit == 2) {
      utf16.put(load<uint16_t>(&bytes[at], order));
    } else {
      append_utf8(to, unit == 4 ? load<uint32_t>(&bytes[at], order) : static_cast<uint8_t>(bytes[at]));
    }
  }
  if (!utf16.empty()) append_utf8_from_utf16(to, utf16.view());
}

}  // namespace traceconv
