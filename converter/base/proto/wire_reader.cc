#include "converter/base/proto/wire_reader.h"

#include <fmt/format.h>

namespace traceconv {

std::string WireError::shortage(const char* name) const {
  if (detail == 0) return fmt::format("{} is a varint of more than {} bytes", name, kMaxVarintSize);
  return fmt::format("{} needs {} bytes, {} remain", name, detail, rest.size());
}

uint64_t WireReader::long_varint(const char*& at, const char* end, WireError::Part part) {
  uint64_t value = 0;
  size_t size = 0;
  for (; size < kMaxVarintSize && at + size != end; ++size) {
    const auto byte = static_cast<uint8_t>(at[size]);
    value |= uint64_t{byte & 0x7fU} << (7 * size);
    if (byte < 0x80) {
      at += size + 1;
      return value;
    }
  }
  fail("a number is cut short or too long", part, at, end, size == kMaxVarintSize ? 0 : size + 1);
}

void WireReader::fail(const char* cause, WireError::Part part, const char* at, const char* end, uint64_t detail) {
  throw WireError(cause, part, {at, end}, detail);
}

}  // namespace traceconv
