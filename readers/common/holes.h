// A machine that goes down while a file is written leaves blocks of zeros in it. In text and in compact encodings they
// can pass for content, and swallow the records that they replace.
#pragma once

#include <string_view>

namespace traceconv {

// More than pads a name.
inline constexpr char kHoleBytes[32] = {};
inline constexpr std::string_view kHole(kHoleBytes, sizeof kHoleBytes);

}  // namespace traceconv
