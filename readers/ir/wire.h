#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "converter/base/byte_cursor.h"
#include "converter/base/proto/wire_reader.h"

namespace traceconv::ir_reader {

// One message of ir.proto. Everything that fails throws InputError with `place`, which is that of the record.
class Wire : public Message {
 public:
  Wire(std::string_view bytes, Place place);

  Place place() const { return place_; }
  // An absent field reads as zero or as empty.
  uint64_t number(int field) const { return (*this)[field]; }
  int64_t signed_number(int field) const { return unzigzag(number(field)); }
  bool flag(int field) const { return number(field) != 0; }
  std::string_view text(int field, const char* what) const;  // Checked to be UTF-8.
  Wire message(int field) const { return {bytes(field), place_}; }

  std::optional<int64_t> optional_signed(int field) const {
    return has(field) ? std::optional(signed_number(field)) : std::nullopt;
  }

  // A number or an enum that may be at most `most`.
  template <typename T>
  T up_to(int field, T most, const char* what) const {
    if (number(field) > static_cast<uint64_t>(most)) fail_range(what, number(field), static_cast<uint64_t>(most));
    return static_cast<T>(number(field));
  }

  template <typename Visit>
  void for_each_message(int field, Visit visit) const {
    if (has_bytes(field) && !repeats(field)) return visit(message(field));
    each(field, [&](const WireField& item) {
      if (item.type != WireType::kSized) fail("a field that must be a message is a number");
      visit(Wire(item.bytes, place_));
    });
  }

  // Packed or not.
  template <typename Visit>
  void for_each_number(int field, Visit visit) const {
    each(field, [&](const WireField& item) {
      if (item.type != WireType::kSized) return visit(item.value);
      for (ByteCursor in(item.bytes, place_); !in.empty();) visit(in.varint("a packed number"));
    });
  }

  [[noreturn, gnu::cold]] void fail(std::string_view cause) const { throw InputError(place_, cause); }

 private:
  [[noreturn, gnu::cold]] void fail_range(const char* what, uint64_t value, uint64_t most) const;

  Place place_;
};

}  // namespace traceconv::ir_reader
