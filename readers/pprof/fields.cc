#include "readers/pprof/fields.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/ir/limits.h"

namespace traceconv::pprof {

uint64_t WireField::integer() const {
  if (type != Type::kVarint) body.fail(fmt::format("field {} is not a number", number));
  return bits;
}

ByteCursor WireField::bytes() const {
  if (type != Type::kBytes) body.fail(fmt::format("field {} is neither a message nor text", number));
  return body;
}

WireField read_field_header(ByteCursor& in) {
  const ByteCursor start = in;
  const uint64_t tag = in.varint("field tag");
  if (tag >> 3 == 0 || tag > UINT32_MAX) start.fail(fmt::format("{} is not a field number", tag >> 3));
  WireField field{static_cast<int>(tag >> 3), static_cast<WireField::Type>(tag & 7)};
  if (field.type == WireField::Type::kVarint || field.type == WireField::Type::kBytes) {
    field.bits = in.varint("field");
  } else if (field.type == WireField::Type::kFixed64 || field.type == WireField::Type::kFixed32) {
    field.bits = in.word(field.type == WireField::Type::kFixed64 ? 8 : 4, "field");
  } else {
    start.fail(fmt::format("{} is not a wire type", tag & 7));
  }
  return field;
}

WireField read_field(ByteCursor& in) {
  WireField field = read_field_header(in);
  field.body = in.take(field.type == WireField::Type::kBytes ? field.bits : 0, "field");
  return field;
}

std::optional<WireField> FieldStream::next() {
  if (offset_ == input_.size()) return std::nullopt;
  try {
    ByteCursor in = window_of(2 * kMaxVarintSize);
    WireField field = read_field_header(in);
    const uint64_t header_size = in.place().offset - offset_;
    const uint64_t size = field.type == WireField::Type::kBytes ? field.bits : 0;
    if (size > kMaxRecordSize) in.fail(fmt::format("field {} claims {} bytes, more than 64 MiB", field.number, size));
    in = window_of(header_size + size);
    in.skip(header_size, "field");
    field.body = in.take(size, "field");
    offset_ += header_size + size;
    return field;
  } catch (const InputError& error) {
    fault_ = error.cause();
    return std::nullopt;
  }
}

// From the next field on: at least `size` bytes, or all that are left.
ByteCursor FieldStream::window_of(uint64_t size) {
  constexpr uint64_t kWindowSize = 256 << 10;
  if (std::min(offset_ + size, input_.size()) > window_offset_ + window_.size()) {
    window_.clear();
    window_offset_ = offset_;
    input_.read_at(offset_, window_, std::max(size, kWindowSize));
  }
  return {window_.view().substr(offset_ - window_offset_), input_.place(offset_)};
}

}  // namespace traceconv::pprof
