// Protobuf fields, with errors that say where they are.
#pragma once

#include <optional>

#include "converter/base/byte_cursor.h"
#include "converter/base/input.h"
#include "converter/base/proto/wire_reader.h"
#include "schemas/pprof.pb.h"

namespace traceconv::pprof {

namespace schema = pprof_schema;

struct ProfileField {
  int number = 0;
  WireType type = WireType::kVarint;
  uint64_t bits = 0;
  ByteCursor body;  // The bytes, or else empty at the field's end.

  // These throw InputError if the field is of another type.
  uint64_t integer() const;
  ByteCursor bytes() const;
  // Calls `visit` for each item of a repeated number, packed or not.
  template <typename Visit>
  void for_each_integer(Visit visit) const {
    if (type != WireType::kSized) return visit(integer());
    for (ByteCursor items = body; !items.empty();) visit(items.varint("packed number"));
  }
};

ProfileField read_field(ByteCursor& in);

// The top-level fields of a seekable input, through a small window.
class FieldStream {
 public:
  explicit FieldStream(const Input& input) : input_(input) {}

  // Nothing at the end, or where the file stops making sense. The bytes are valid until the next call.
  std::optional<ProfileField> next();
  uint64_t offset() const { return offset_; }          // Of the next field.
  const std::string& fault() const { return fault_; }  // Why the fields ended early, if they did.

 private:
  ByteCursor window_of(uint64_t size);

  const Input& input_;
  Buffer window_;
  uint64_t window_offset_ = 0;
  uint64_t offset_ = 0;
  std::string fault_;
};

}  // namespace traceconv::pprof
