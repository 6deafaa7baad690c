#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "converter/base/byte_cursor.h"

namespace traceconv::ir_reader {

// One protobuf message, checked and indexed by field number. Numbers above those of ir.proto are skipped. Everything
// that fails throws InputError with `place`, which is that of the record.
class Wire {
 public:
  Wire(std::string_view bytes, Place place);

  Place place() const { return place_; }
  bool has(int field) const { return (present_ >> field & 1) != 0; }
  bool repeats(int field) const { return (repeated_ >> field & 1) != 0; }
  // An absent field reads as zero or as empty.
  uint64_t number(int field) const { return has(field) ? last_[field].number : 0; }
  int64_t signed_number(int field) const { return unzigzag(number(field)); }
  bool flag(int field) const { return number(field) != 0; }
  std::string_view bytes(int field) const {
    return has(field) && last_[field].start != nullptr ? std::string_view(last_[field].start, last_[field].number)
                                                       : std::string_view();
  }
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
    for_each_item(field, [&](const Item& item) {
      if (item.start == nullptr) fail("a field that must be a message is a number");
      visit(Wire({item.start, item.number}, place_));
    });
  }

  // Packed or not.
  template <typename Visit>
  void for_each_number(int field, Visit visit) const {
    for_each_item(field, [&](const Item& item) {
      if (item.start == nullptr) return visit(item.number);
      for (ByteCursor in({item.start, item.number}, place_); !in.empty();) visit(in.varint("a packed number"));
    });
  }

  [[noreturn, gnu::cold]] void fail(std::string_view cause) const { throw InputError(place_, cause); }

 private:
  static constexpr int kFieldLimit = 21;

  struct Item {
    uint64_t number;    // The size, if it has bytes.
    const char* start;  // Null for a number.
  };

  // Returns the field's number.
  static uint64_t read_item(ByteCursor& in, Item& item);

  template <typename Visit>
  void for_each_item(int field, Visit visit) const {
    if (!has(field)) return;
    if (!repeats(field)) return visit(last_[field]);
    Item item{};
    for (ByteCursor in(bytes_, place_); !in.empty();) {
      if (read_item(in, item) == static_cast<uint64_t>(field)) visit(item);
    }
  }

  [[noreturn, gnu::cold]] void fail_range(const char* what, uint64_t value, uint64_t most) const;

  std::string_view bytes_;
  Place place_;
  uint32_t present_ = 0;
  uint32_t repeated_ = 0;
  std::array<Item, kFieldLimit> last_;  // Only where present.
};

}  // namespace traceconv::ir_reader
