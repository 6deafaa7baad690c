#include "readers/pprof/fields.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/ir/limits.h"

namespace traceconv::pprof {

uint64_t ProfileField::integer() const {
  if (type != WireType::kVarint) body.fail(fmt::format("field {} is not a number", number));
  return bits;
}

ByteCursor ProfileField::bytes() const {
  if (type != WireType::kSized) body.fail(fmt::format("field {} is neither a message nor text", number));
  return body;
}

ProfileField read_field(ByteCursor& in) try {
  WireReader reader(in.rest());
  const uint64_t tag = reader.varint(WireError::kTag);
  if (tag >> 3 == 0 || tag > UINT32_MAX) in.fail(fmt::format("{} is not a field number", tag >> 3));
  const auto field = reader.field_of(tag);
  in.skip(reader.position() - in.rest().data() - field.bytes.size(), "field");
  return {static_cast<int>(field.number), field.type, field.value, in.take(field.bytes.size(), "field")};
} catch (const WireError& error) {
  if (error.part == WireError::kType) in.fail(fmt::format("{} is not a wire type", error.detail));
  in.fail(error.shortage(error.part == WireError::kTag ? "field tag" : "field"));
}

std::optional<ProfileField> FieldStream::next() {
  if (offset_ == input_.size()) return std::nullopt;
  try {
    uint64_t window_size = 2 * kMaxVarintSize;
    ByteCursor in = window_of(window_size);
    if (const uint64_t tag = in.varint("field tag"); tag == sized_tag(tag >> 3) && tag >> 3 != 0) {
      const uint64_t size = in.varint("field");
      if (size > kMaxRecordSize) in.fail(fmt::format("field {} claims {} bytes, more than 64 MiB", tag >> 3, size));
      window_size += size;
    }
    in = window_of(window_size);
    const ProfileField field = read_field(in);
    offset_ = in.place().offset;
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
