#include "readers/ir/wire.h"

#include <fmt/format.h>

#include <array>

#include "converter/base/text/text.h"

namespace traceconv::ir_reader {

[[gnu::flatten]] Wire::Wire(std::string_view bytes, Place place) try : Message(bytes), place_(place) {
} catch (const WireError& error) {
  constexpr std::array kParts{"a field's tag", "a number", "a field's size", "a field"};
  place.offset += bytes.size() - error.rest.size();
  if (error.part == WireError::kType)
    throw InputError(place, fmt::format("a field has the wire type {}", error.detail));
  throw InputError(place, error.part == WireError::kFieldNumber ? error.cause : error.shortage(kParts[error.part]));
}

std::string_view Wire::text(int field, const char* what) const {
  const std::string_view text = bytes(field);
  if (!is_utf8(text)) fail(fmt::format("{} is not UTF-8", what));
  return text;
}

void Wire::fail_range(const char* what, uint64_t value, uint64_t most) const {
  fail(fmt::format("{} is {}, but can be at most {}", what, value, most));
}

}  // namespace traceconv::ir_reader
