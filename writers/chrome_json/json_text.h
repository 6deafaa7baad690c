// Numbers and IR values as strict JSON.
#pragma once

#include <cstdint>
#include <string_view>

#include "converter/base/buffer.h"
#include "converter/ir/value.h"

namespace traceconv::chrome_json_writer {

// Room enough for any store_ function.
constexpr size_t kMaxNumberSize = 32;

char* store_unsigned(char* to, uint64_t value);
char* store_signed(char* to, int64_t value);
// Exact: "12", or "12.034".
char* store_microseconds(char* to, int64_t time_ns);

// "0x1f", with the quotes.
void append_hex_string(Buffer& to, uint64_t value);

// Whether an integer that JavaScript would round is written as a string.
enum class WideIntegers : uint8_t { kQuoted, kBare };

// Infinities and NaN become strings, pointers and bytes hex strings.
void append_value(Buffer& to, const Value& value, WideIntegers wide);

// `"key":`
void append_key(Buffer& to, std::string_view key);

// Ends a list in which each item was followed by a comma.
inline void close_list(Buffer& to, char bracket) {
  if (to.view().back() == ',') to.truncate(to.size() - 1);
  to.push(bracket);
}

}  // namespace traceconv::chrome_json_writer
