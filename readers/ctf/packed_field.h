#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "converter/base/bytes.h"
#include "converter/ir/record_type.h"

namespace traceconv::ctf {

// Reads one field from the packed fields that the steps wrote. It points into `fields`.
class PackedField {
 public:
  PackedField() = default;
  PackedField(const std::vector<Field>& fields, size_t index);

  explicit operator bool() const { return field_ != nullptr; }
  bool is_number() const { return field_ != nullptr && field_->kind <= FieldKind::kPointer; }
  bool is_text() const { return field_ != nullptr && field_->kind == FieldKind::kString; }
  // Of plain numbers with that many bytes.
  bool is_array(size_t item_size) const;

  int64_t number(const char* packed, int64_t otherwise = 0) const;
  // The bytes of a text or of an array's items. Empty if there is no such field.
  std::string_view bytes(const char* packed, size_t item_size = 1) const {
    if (field_ == nullptr) return {};
    const char* at = find(packed);
    return {at + sizeof(uint32_t), load<uint32_t>(at) * item_size};
  }

 private:
  struct Hop {
    size_t fixed_bytes;
    const Field* varying;
  };

  static const char* skip(const Field& field, const char* at);
  const char* find(const char* at) const {
    for (const Hop& hop : hops_) at = skip(*hop.varying, at + hop.fixed_bytes);
    return at + offset_;
  }

  const Field* field_ = nullptr;
  std::vector<Hop> hops_;
  size_t offset_ = 0;
};

}  // namespace traceconv::ctf
