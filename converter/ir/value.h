// Self-describing values: what JSON can hold, with signed, unsigned, double and bytes kept apart.
// A value is a ValueKind byte and a body. Objects keep their key order and duplicate keys.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "converter/base/buffer.h"

namespace traceconv {

enum class ValueKind : uint8_t {
  kNull,
  kBool,     // A varint.
  kInt,      // A zigzag varint.
  kUint,     // A varint.
  kPointer,  // A varint that is best shown in hex.
  kDouble,   // 8 bytes. May be infinite or NaN.
  kString,   // A varint size, then valid UTF-8.
  kBytes,    // A varint size, then anything.
  kNumber,   // Like kString: the JSON text of a number that 64 bits cannot hold.
  kArray,    // A 4-byte size, then values.
  kObject,   // A 4-byte size, then pairs of a key (varint size, UTF-8) and a value.
};

struct Value {
  ValueKind kind = ValueKind::kNull;
  uint64_t bits = 0;       // kBool to kDouble, decoded.
  std::string_view bytes;  // From kString on. Give an array's or an object's to a ValueReader.

  int64_t as_int() const { return static_cast<int64_t>(bits); }
  double as_double() const { return std::bit_cast<double>(bits); }
};

class ValueWriter {
 public:
  explicit ValueWriter(Buffer& to) : to_(to) {}

  void null() { tag(ValueKind::kNull); }
  void boolean(bool value) { varint(ValueKind::kBool, value ? 1 : 0); }
  void integer(int64_t value) { varint(ValueKind::kInt, zigzag(value)); }
  void unsigned_integer(uint64_t value) { varint(ValueKind::kUint, value); }
  void pointer(uint64_t value) { varint(ValueKind::kPointer, value); }
  void real(double value) { tag(ValueKind::kDouble).put(value); }
  void string(std::string_view utf8) { tag(ValueKind::kString).put_sized(utf8); }
  void bytes(std::string_view value) { tag(ValueKind::kBytes).put_sized(value); }
  void number(std::string_view text) { tag(ValueKind::kNumber).put_sized(text); }
  void copy(const Value& value);

  // Pass the result to end(), after the items. In an object, each value follows a key().
  size_t begin_array() { return begin(ValueKind::kArray); }
  size_t begin_object() { return begin(ValueKind::kObject); }
  void key(std::string_view utf8) { to_.put_sized(utf8); }
  void end(size_t begun) { store(to_.data() + begun - sizeof(uint32_t), static_cast<uint32_t>(to_.size() - begun)); }

 private:
  Buffer& tag(ValueKind kind) {
    to_.put(kind);
    return to_;
  }
  void varint(ValueKind kind, uint64_t value) {
    to_.advance_to(store_varint(store(to_.room(1 + kMaxVarintSize), kind), value));
  }
  size_t begin(ValueKind kind) {
    tag(kind).put(uint32_t{0});
    return to_.size();
  }

  Buffer& to_;
};

// Reads what a ValueWriter wrote. It checks nothing: bytes from outside are validated before they enter a chunk.
class ValueReader {
 public:
  explicit ValueReader(std::string_view bytes) : at_(bytes.data()), end_(at_ + bytes.size()) {}

  bool more() const { return at_ != end_; }
  const char* position() const { return at_; }
  uint8_t byte() { return static_cast<uint8_t>(*at_++); }
  std::string_view key() { return take(load_trusted_varint(at_)); }

  Value value() {
    Value value;
    value.kind = static_cast<ValueKind>(byte());
    if (value.kind >= ValueKind::kArray) {
      value.bytes = take(load<uint32_t>(take(sizeof(uint32_t)).data()));
    } else if (value.kind >= ValueKind::kString) {
      value.bytes = key();
    } else if (value.kind == ValueKind::kDouble) {
      value.bits = load<uint64_t>(take(sizeof(double)).data());
    } else if (value.kind != ValueKind::kNull) {
      value.bits = load_trusted_varint(at_);
      if (value.kind == ValueKind::kInt) value.bits = unzigzag(value.bits);
    }
    return value;
  }

 private:
  std::string_view take(size_t size) {
    at_ += size;
    return {at_ - size, size};
  }

  const char* at_;
  const char* end_;
};

}  // namespace traceconv
