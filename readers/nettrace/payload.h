// Turns NetTrace payloads into the IR's packed fields.
#pragma once

#include <span>

#include "readers/nettrace/metadata.h"

namespace traceconv::nettrace {

Field to_ir_field(const WireField& field);

// Reads fields from the front of one payload. Metadata can be wrong, so a short payload is an answer, not an error.
class PayloadReader {
 public:
  struct Quirks {
    bool narrow_bools = false;  // EventSource.Write declares four bytes, and writes one.
  };

  PayloadReader(std::string_view payload, Quirks quirks) : whole_(payload), rest_(payload), quirks_(quirks) {}

  // Appends the values of the first fields, as far as the payload holds them whole, and returns how many.
  size_t read(std::span<const WireField> fields, Buffer& to);
  // The bytes that no field has used.
  std::string_view rest() const { return rest_.substr(rest_.size() - std::min(rest_.size(), unreferenced_)); }

 private:
  bool field(const WireField& field, Buffer& to);
  bool copy(size_t size, size_t padded_size, Buffer& to);
  bool boolean(size_t size, Buffer& to);
  bool varint(bool is_signed, Buffer& to);
  bool items(const WireField& array, size_t count, Buffer& to);
  bool distant_items(const WireField& array, Buffer& to);
  std::optional<std::string_view> take(size_t size);

  std::string_view whole_;
  std::string_view rest_;
  Quirks quirks_;
  size_t unreferenced_ = SIZE_MAX;  // The bytes after the last that a distant array covers.
  size_t distant_bytes_ = 0;
};

}  // namespace traceconv::nettrace
