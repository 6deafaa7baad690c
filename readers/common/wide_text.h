// Text in units of 1, 2 or 4 bytes: Latin-1, UTF-16 and UTF-32.
#pragma once

#include <string_view>

#include "converter/base/buffer.h"
#include "converter/base/bytes.h"

namespace traceconv {

// The size of the text before its zero unit, or of all whole units.
size_t wide_text_size(std::string_view bytes, size_t unit);

// Appends the whole units as UTF-8.
void append_wide_text(Buffer& to, std::string_view bytes, size_t unit, ByteOrder order);

}  // namespace traceconv
