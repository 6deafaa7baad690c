#include "readers/ir/wire.h"

#include <fmt/format.h>

#include <protozero/types.hpp>

#include "converter/base/text/text.h"

namespace traceconv::ir_reader {

[[gnu::flatten]] Wire::Wire(std::string_view bytes, Place place) : bytes_(bytes), place_(place) {
  Item item{};
  for (ByteCursor in(bytes, place); !in.empty();) {
    const uint64_t field = read_item(in, item);
    if (field >= kFieldLimit) continue;
    repeated_ |= present_ & 1U << field;
    present_ |= 1U << field;
    last_[field] = item;
  }
}

uint64_t Wire::read_item(ByteCursor& in, Item& item) {
  const uint64_t tag = in.varint("a field's tag");
  if (tag >> 3 == 0) in.fail("a field has the number 0");
  switch (static_cast<protozero::pbf_wire_type>(tag & 7)) {
    case protozero::pbf_wire_type::varint:
      item = {in.varint("a number"), nullptr};
      break;
    case protozero::pbf_wire_type::fixed64:
      item = {in.read<uint64_t>("a number"), nullptr};
      break;
    case protozero::pbf_wire_type::fixed32:
      item = {in.read<uint32_t>("a number"), nullptr};
      break;
    case protozero::pbf_wire_type::length_delimited:
      item.number = in.varint("a field's size");
      item.start = in.bytes(item.number, "a field").data();
      break;
    default:
      in.fail(fmt::format("a field has the wire type {}", tag & 7));
  }
  return tag >> 3;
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
