#include "readers/ctf/packed_field.h"

#include <utility>

namespace traceconv::ctf {

PackedField::PackedField(const std::vector<Field>& fields, size_t index) : field_(&fields[index]) {
  for (size_t i = 0; i < index; ++i) {
    if (const std::optional<size_t> size = fixed_size(fields[i])) {
      offset_ += *size;
    } else {
      hops_.push_back({std::exchange(offset_, 0), &fields[i]});
    }
  }
}

bool PackedField::is_array(size_t item_size) const {
  if (field_ != nullptr && field_->kind == FieldKind::kBytes) return item_size == 1;
  return field_ != nullptr && field_->kind == FieldKind::kArray && fixed_size(field_->children[0]) == item_size;
}

const char* PackedField::skip(const Field& field, const char* at) {
  if (field.kind == FieldKind::kString || field.kind == FieldKind::kBytes)
    return at + sizeof(uint32_t) + load<uint32_t>(at);
  if (field.children.empty()) return at + fixed_size(field).value_or(0);
  uint32_t count = 1;
  if (field.kind == FieldKind::kArray) count = load<uint32_t>(std::exchange(at, at + sizeof(uint32_t)));
  for (; count != 0; --count) {
    for (const Field& child : field.children) at = skip(child, at);
  }
  return at;
}

int64_t PackedField::number(const char* packed, int64_t otherwise) const {
  if (field_ == nullptr) return otherwise;
  const char* at = find(packed);
  switch (field_->kind) {
    case FieldKind::kInt8:
      return load<int8_t>(at);
    case FieldKind::kInt16:
      return load<int16_t>(at);
    case FieldKind::kInt32:
      return load<int32_t>(at);
    case FieldKind::kBool:
    case FieldKind::kUint8:
      return load<uint8_t>(at);
    case FieldKind::kUint16:
      return load<uint16_t>(at);
    case FieldKind::kUint32:
      return load<uint32_t>(at);
    default:
      return load<int64_t>(at);
  }
}

}  // namespace traceconv::ctf
