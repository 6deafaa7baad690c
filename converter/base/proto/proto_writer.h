// Protobuf encoding into a Buffer. It moves no bytes for a message below 128 of them.
#pragma once

#include <cstring>
#include <optional>
#include <string_view>

#include "converter/base/buffer.h"
#include "converter/base/proto/wire_type.h"

namespace traceconv {

class ProtoWriter {
 public:
  explicit ProtoWriter(Buffer& to) : to_(to) {}

  [[gnu::always_inline]] void number(uint32_t field, uint64_t value) {
    to_.advance_to(store_varint(tag(field, WireType::kVarint, kMaxVarintSize), value));
  }
  void fixed64(uint32_t field, uint64_t bits) {
    to_.advance_to(store(tag(field, WireType::kFixed64, sizeof(bits)), bits));
  }
  void bytes(uint32_t field, std::string_view value) {
    to_.advance_to(
        store_bytes(store_varint(tag(field, WireType::kSized, kMaxVarintSize + value.size()), value.size()), value));
  }

  // These leave out what a reader assumes: an empty text, a zero, or a number that is not there.
  void text(uint32_t field, std::string_view value) {
    if (!value.empty()) bytes(field, value);
  }
  template <typename T>
  void nonzero(uint32_t field, T value) {
    if (value != T{}) number(field, static_cast<uint64_t>(value));
  }
  template <typename T>
  void optional(uint32_t field, const std::optional<T>& value) {
    if (value) number(field, static_cast<uint64_t>(*value));
  }
  void signed_number(uint32_t field, int64_t value) { nonzero(field, zigzag(value)); }
  void signed_number(uint32_t field, const std::optional<int64_t>& value) {
    if (value) number(field, zigzag(*value));
  }

  // A nested message or a packed list, whose contents `fill` writes.
  template <typename Fill>
  [[gnu::always_inline]] void message(uint32_t field, Fill fill) {
    to_.advance_to(tag(field, WireType::kSized, 1) + 1);
    const size_t start = to_.size();
    fill();
    const size_t size = to_.size() - start;
    if (size >= 0x80) return widen_length(start, size);
    to_.data()[start - 1] = static_cast<char>(size);
  }

 private:
  // Returns the place for a body of at most `size` bytes.
  [[gnu::always_inline]] char* tag(uint32_t field, WireType type, size_t size) {
    return store_varint(to_.room(kMaxVarintSize + size), field << 3 | static_cast<uint32_t>(type));
  }

  [[gnu::noinline]] void widen_length(size_t start, size_t size) {
    const size_t extra = (std::bit_width(size) - 1) / 7;
    to_.extend(extra);
    std::memmove(to_.data() + start + extra, to_.data() + start, size);
    store_varint(to_.data() + start - 1, size);
  }

  Buffer& to_;
};

}  // namespace traceconv
