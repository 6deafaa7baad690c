// The numbers and strings of a recording.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "converter/base/byte_cursor.h"

namespace traceconv::jfr {

constexpr uint64_t kMetadataRecord = 0;
constexpr uint64_t kCheckpointRecord = 1;
constexpr size_t kLongestNumber = 9;

uint64_t read_long_number(ByteCursor& in, const char* what);

// A varint whose ninth byte, unlike protobuf's, is the last and gives all its eight bits.
[[gnu::always_inline]] inline uint64_t read_number(ByteCursor& in, const char* what) {
  const char* const start = in.rest().data();
  const char* end = start;
  uint64_t value = 0;
  if (in.remaining() < sizeof value || !load_short_varint(end, value)) return read_long_number(in, what);
  in.skip(end - start, what);
  return value;
}

// Of items that take at least a byte each.
inline uint64_t read_count(ByteCursor& in, const char* what) {
  const uint64_t count = read_number(in, what);
  if (count > in.remaining()) in.skip(count, what);
  return count;
}

void skip_numbers(ByteCursor& in, uint64_t count);

// Appends valid UTF-8, or returns the key under which the pool of strings has the text.
std::optional<uint64_t> read_string(ByteCursor& in, std::string& to);
void skip_string(ByteCursor& in);
bool is_string_key(std::string_view string);

}  // namespace traceconv::jfr
