// Protobuf decoding. A field of an unexpected wire type reads as 0 or as empty; bytes that are no message throw.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include "converter/base/bytes.h"
#include "converter/base/proto/wire_type.h"

namespace traceconv {

// Each format catches this, and makes an error or a loss of its own.
struct MalformedMessage : std::exception {
  explicit MalformedMessage(const char* why) : cause(why) {}
  const char* what() const noexcept override { return cause; }
  const char* cause;
};

// What WireReader throws, for formats that say more than the cause.
struct WireError : MalformedMessage {
  enum Part : uint8_t { kTag, kNumber, kSize, kBytes, kType, kFieldNumber };

  WireError(const char* why, Part bad, std::string_view left, uint64_t value)
      : MalformedMessage(why), part(bad), rest(left), detail(value) {}
  // For the parts up to kBytes, which `name` names: "NAME needs 8 bytes, 3 remain".
  std::string shortage(const char* name) const;

  Part part;
  std::string_view rest;  // Of the message.
  uint64_t detail;        // The bytes that the part needs, or else the wire type. 0 for a varint that is too long.
};

constexpr uint64_t varint_tag(uint32_t number) { return number << 3; }
constexpr uint64_t sized_tag(uint32_t number) { return number << 3 | static_cast<uint32_t>(WireType::kSized); }

struct WireField {
  uint32_t number = 0;
  WireType type = WireType::kVarint;
  uint64_t value = 0;
  std::string_view bytes;

  int64_t as_int() const { return static_cast<int64_t>(value); }
  double as_double() const { return std::bit_cast<double>(value); }

  // Repeated numbers, packed or not.
  template <typename Use>
  void each_varint(Use use) const;
  template <typename T, typename Use>
  void each_fixed(Use use) const {
    if (type != WireType::kSized) return void(use(static_cast<T>(value)));
    for (size_t at = 0; at + sizeof(T) <= bytes.size(); at += sizeof(T)) use(load<T>(bytes.data() + at));
  }
};

class WireReader {
 public:
  explicit WireReader(std::string_view message) : at_(message.data()), end_(at_ + message.size()) {}

  bool more() const { return at_ != end_; }
  const char* position() const { return at_; }

  [[gnu::always_inline]] WireField next() { return field_of(varint(WireError::kTag)); }

  // Hot loops read a tag with varint(), switch on it, and then read its value with one of these.
  [[gnu::always_inline]] uint64_t varint(WireError::Part part = WireError::kNumber) {
    if (at_ != end_ && static_cast<uint8_t>(*at_) < 0x80) return static_cast<uint8_t>(*at_++);
    if (end_ - at_ >= 2 && static_cast<uint8_t>(at_[1]) < 0x80) {
      at_ += 2;
      return (at_[-2] & 0x7fU) | static_cast<uint64_t>(at_[-1]) << 7;
    }
    if (uint64_t value = 0; end_ - at_ >= 8 && load_short_varint(at_, value)) return value;
    const char* at = at_;  // A copy, so that at_ can stay in a register.
    const uint64_t value = long_varint(at, end_, part);
    at_ = at;
    return value;
  }
  [[gnu::always_inline]] std::string_view sized() { return take(varint(WireError::kSize), WireError::kBytes); }
  [[gnu::always_inline]] WireField field_of(uint64_t tag) {
    const char* after_tag = at_;
    WireField field;
    field.number = static_cast<uint32_t>(tag >> 3);
    field.type = static_cast<WireType>(tag & 7);
    if (field.type == WireType::kVarint) {
      field.value = varint();
    } else if (field.type == WireType::kSized) {
      field.bytes = sized();
    } else if (field.type == WireType::kFixed64) {
      field.value = load<uint64_t>(take(sizeof(uint64_t)).data());
    } else if (field.type == WireType::kFixed32) {
      field.value = load<uint32_t>(take(sizeof(uint32_t)).data());
    } else {
      fail("a field has an unknown wire type", WireError::kType, at_, end_, tag & 7);
    }
    if (field.number == 0) fail("a field has the number 0", WireError::kFieldNumber, after_tag, end_, 0);
    return field;
  }

 private:
  static uint64_t long_varint(const char*& at, const char* end, WireError::Part part);
  [[noreturn, gnu::cold]] static void fail(const char* cause, WireError::Part part, const char* at, const char* end,
                                           uint64_t detail);

  [[gnu::always_inline]] std::string_view take(uint64_t size, WireError::Part part = WireError::kNumber) {
    if (size > static_cast<uint64_t>(end_ - at_)) fail("a field is longer than its message", part, at_, end_, size);
    at_ += size;
    return {at_ - size, size};
  }

  const char* at_;
  const char* end_;
};

template <typename Use>
void WireField::each_varint(Use use) const {
  if (type != WireType::kSized) return void(use(value));
  for (WireReader packed(bytes); packed.more();) use(packed.varint());
}

// Calls `use` with each field of that number.
template <typename Use>
void each_field(std::string_view message, uint32_t number, Use use) {
  for (WireReader in(message); in.more();) {
    const WireField field = in.next();
    if (field.number == number) use(field);
  }
}

// A message whose fields, of numbers below 32, can be asked for in any order. The last of a number counts.
class Message {
 public:
  explicit Message(std::string_view message);

  bool has(uint32_t number) const { return number < kLimit && ((numbers_ | texts_) >> number & 1) != 0; }
  bool has_bytes(uint32_t number) const { return in(texts_, number); }
  bool repeats(uint32_t number) const { return in(repeated_, number); }
  uint64_t operator[](uint32_t number) const { return in(numbers_, number) ? values_[number] : 0; }
  int64_t as_int(uint32_t number) const { return static_cast<int64_t>((*this)[number]); }
  int32_t as_int32(uint32_t number) const { return static_cast<int32_t>((*this)[number]); }
  std::string_view bytes(uint32_t number) const {
    return in(texts_, number) ? std::string_view(starts_[number], values_[number]) : std::string_view();
  }

  template <typename Use>
  void each(uint32_t number, Use use) const {
    if (has(number)) each_field(message_, number, use);
  }
  template <typename Use>
  void each_message(uint32_t number, Use use) const {
    each(number, [&](const WireField& field) { use(Message(field.bytes)); });
  }

 private:
  static constexpr uint32_t kLimit = 32;
  static bool in(uint32_t set, uint32_t number) { return number < kLimit && (set >> number & 1) != 0; }

  std::string_view message_;
  uint32_t numbers_ = 0;  // Which entries below are set.
  uint32_t texts_ = 0;
  uint32_t repeated_ = 0;
  std::array<uint64_t, kLimit> values_;
  std::array<const char*, kLimit> starts_;
};

inline Message::Message(std::string_view message) : message_(message) {
  for (WireReader reader(message); reader.more();) {
    const WireField field = reader.next();
    if (field.number >= kLimit) continue;
    const uint32_t bit = 1U << field.number;
    const bool sized = field.type == WireType::kSized;
    repeated_ |= (numbers_ | texts_) & bit;
    numbers_ = sized ? numbers_ & ~bit : numbers_ | bit;
    texts_ = sized ? texts_ | bit : texts_ & ~bit;
    values_[field.number] = sized ? field.bytes.size() : field.value;
    starts_[field.number] = field.bytes.data();
  }
}

}  // namespace traceconv
