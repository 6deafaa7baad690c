#pragma once

#include <cstdint>
#include <string_view>

#include "converter/base/bytes.h"
#include "converter/base/errors.h"

namespace traceconv {

// Numbers of one type and byte order, unaligned, inside bytes that someone else owns.
template <typename T>
class ArrayView {
 public:
  ArrayView() = default;
  ArrayView(std::string_view bytes, ByteOrder order) : bytes_(bytes), order_(order) {}

  size_t size() const { return bytes_.size() / sizeof(T); }
  bool empty() const { return bytes_.empty(); }
  T operator[](size_t index) const { return load<T>(bytes_.data() + index * sizeof(T), order_); }
  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
  ByteOrder order_ = ByteOrder::kLittle;
};

// Checked reads from untrusted bytes. `what` names the field in the InputError that a short read throws.
class ByteCursor {
 public:
  ByteCursor() = default;
  ByteCursor(std::string_view bytes, Place start, ByteOrder order = ByteOrder::kLittle)
      : at_(bytes.data()),
        end_(at_ + bytes.size()),
        end_place_{start.file, start.offset + bytes.size()},
        order_(order) {}

  size_t remaining() const { return end_ - at_; }
  bool empty() const { return at_ == end_; }
  std::string_view rest() const { return {at_, remaining()}; }
  Place place() const { return {end_place_.file, end_place_.offset - remaining()}; }
  ByteOrder order() const { return order_; }
  void set_order(ByteOrder order) { order_ = order; }

  std::string_view bytes(uint64_t size, const char* what) {
    if (size > remaining()) [[unlikely]]
      fail_short(what, size);
    at_ += size;
    return {at_ - size, size};
  }
  void skip(uint64_t size, const char* what) { bytes(size, what); }

  template <typename T>
  T read(const char* what) {
    return load<T>(bytes(sizeof(T), what).data(), order_);
  }
  // A number of 1, 2, 4 or 8 bytes.
  uint64_t word(size_t size, const char* what);

  template <typename T>
  ArrayView<T> array(uint64_t count, const char* what) {
    uint64_t size = 0;
    if (__builtin_mul_overflow(count, sizeof(T), &size)) size = UINT64_MAX;
    return {bytes(size, what), order_};
  }

  // The next `size` bytes as a cursor of their own.
  ByteCursor take(uint64_t size, const char* what) {
    const Place start = place();
    return {bytes(size, what), start, order_};
  }

  uint64_t varint(const char* what) {
    if (at_ != end_ && static_cast<uint8_t>(*at_) < 0x80) return static_cast<uint8_t>(*at_++);
    return long_varint(what);
  }

  // The text before the next NUL, which is consumed too.
  std::string_view c_string(const char* what);

  [[noreturn, gnu::cold]] void fail(std::string_view cause) const;

 private:
  uint64_t long_varint(const char* what);
  [[noreturn, gnu::cold]] void fail_short(const char* what, uint64_t need) const;

  const char* at_ = nullptr;
  const char* end_ = nullptr;
  Place end_place_;
  ByteOrder order_ = ByteOrder::kLittle;
};

}  // namespace traceconv
