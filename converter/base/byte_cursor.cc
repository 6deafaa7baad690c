#include "converter/base/byte_cursor.h"

#include <fmt/format.h>

namespace traceconv {

uint64_t ByteCursor::word(size_t size, const char* what) {
  switch (size) {
    case 1:
      return read<uint8_t>(what);
    case 2:
      return read<uint16_t>(what);
    case 4:
      return read<uint32_t>(what);
    case 8:
      return read<uint64_t>(what);
    default:
      fail(fmt::format("{} cannot be a number of {} bytes", what, size));
  }
}

std::string_view ByteCursor::c_string(const char* what) {
  const size_t size = rest().find('\0');
  if (size == std::string_view::npos) fail(fmt::format("{} has no terminating zero", what));
  return bytes(size + 1, what).substr(0, size);
}

uint64_t ByteCursor::long_varint(const char* what) {
  uint64_t value = 0;
  if (remaining() >= sizeof(uint64_t) && load_short_varint(at_, value)) return value;
  for (size_t i = 0; i < kMaxVarintSize; ++i) {
    if (i == remaining()) fail_short(what, i + 1);
    const auto byte = static_cast<uint8_t>(at_[i]);
    value |= uint64_t{byte & 0x7fU} << (7 * i);
    if (byte < 0x80) {
      at_ += i + 1;
      return value;
    }
  }
  fail(fmt::format("{} is a varint of more than {} bytes", what, kMaxVarintSize));
}

void ByteCursor::fail(std::string_view cause) const { throw InputError(place(), cause); }

void ByteCursor::fail_short(const char* what, uint64_t need) const {
  fail(fmt::format("{} needs {} bytes, {} remain", what, need, remaining()));
}

}  // namespace traceconv
