// The IR's declared fields and self-describing args as NetTrace fields: their declarations, and their values.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "converter/ir/record_type.h"
#include "writers/nettrace/args.h"
#include "writers/nettrace/blocks.h"

namespace traceconv::nettrace_writer {

// The field declarations of a layout or a struct.
class FieldList {
 public:
  void add(std::string_view name, wire::TypeCode type);
  void add_utf8(std::string_view name);  // As Universal.System has its strings.
  void add(const Field& field);
  void add_args(std::string_view attributes);

  size_t size() const { return bytes_.size(); }
  void append_to(Buffer& to) const;

 private:
  size_t begin(std::string_view name);
  void put_type(const Field& field);
  void add_value(std::string_view name, const Value& value, size_t depth);

  Buffer bytes_;
  uint16_t count_ = 0;
};

// Whether NetTrace can describe the fields, and hold their smallest values.
bool can_declare(std::span<const Field> fields);

// Appends bytes that are equal for attributes which FieldList::add_args declares alike; none if there are no args.
void append_shape(Buffer& to, std::string_view attributes);

// Declared fields, with neighbours that need no conversion joined into one copy.
struct FieldStep {
  size_t copied_bytes = 0;
  const Field* converted = nullptr;  // After those bytes.
};
std::vector<FieldStep> plan_fields(std::span<const Field> fields);

// Appends values. It shortens each string and array to `limit` items, and remembers if it had to.
class PayloadWriter {
 public:
  static constexpr size_t kMaxItems = 32000;  // TraceEvent reads an array's count as a signed 16-bit number.

  PayloadWriter(Buffer& to, size_t limit) : to_(to), limit_(limit) {}

  void text(std::string_view utf8);
  void fields(std::span<const FieldStep> steps, std::string_view& packed);
  void args(std::string_view attributes);

  bool was_cut = false;
  bool had_nul = false;

 private:
  void field(const Field& field, std::string_view& packed);
  void array(const Field& field, std::string_view& packed);
  void bytes(std::string_view bytes);
  void value(const Value& value, size_t depth);
  void rare_text(std::string_view utf8);

  Buffer& to_;
  size_t limit_;
  Buffer json_;
};

// A 2-byte size and UTF-8, as Universal.System has its strings. Returns false if it had to shorten the text.
bool put_short_utf8(Buffer& to, std::string_view utf8);

}  // namespace traceconv::nettrace_writer
