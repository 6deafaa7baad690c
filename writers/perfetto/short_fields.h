#pragma once

#include <bit>

#include "converter/base/buffer.h"
#include "converter/base/proto/wire_type.h"

namespace traceconv::perfetto_writer {

// Writes the few numbers that every track event has, as ProtoWriter would. It asks for room once, and has no branch on
// a number's size, which differs from one event to the next. Nothing else may write to the buffer while it lives.
class ShortFields {
 public:
  static constexpr size_t kMaxFields = 8;

  [[gnu::always_inline]] explicit ShortFields(Buffer& to) : to_(to), at_(to.room(kMaxFields * 2 * kMaxVarintSize)) {}
  [[gnu::always_inline]] ~ShortFields() { to_.advance_to(at_); }
  ShortFields(const ShortFields&) = delete;
  ShortFields& operator=(const ShortFields&) = delete;

  [[gnu::always_inline]] void number(uint32_t field, uint64_t value) {
    tag(field, WireType::kVarint);
    if (value >> 56 != 0) [[unlikely]] {
      at_ = store_varint(at_, value);
      return;
    }
    const auto more_bytes = static_cast<unsigned>((std::bit_width(value | 1) - 1) * 37) >> 8;  // Divides by 7.
    value = (value & 0x000000000fffffff) | (value & 0x00fffffff0000000) << 4;
    value = (value & 0x00003fff00003fff) | (value & 0x0fffc0000fffc000) << 2;
    value = (value & 0x007f007f007f007f) | (value & 0x3f803f803f803f80) << 1;
    store(at_, value | uint64_t{0x0080808080808080} >> (56 - 8 * more_bytes));
    at_ += more_bytes + 1;
  }
  // For a constant, or a number that is mostly below 128.
  [[gnu::always_inline]] void small_number(uint32_t field, uint64_t value) {
    tag(field, WireType::kVarint);
    at_ = store_varint(at_, value);
  }

  // It counts as a field.
  template <typename Fill>
  [[gnu::always_inline]] void message(uint32_t field, Fill fill) {
    tag(field, WireType::kSized);
    char* const size_at = at_++;
    fill();
    *size_at = static_cast<char>(at_ - size_at - 1);
  }

 private:
  [[gnu::always_inline]] void tag(uint32_t field, WireType type) {
    at_ = store_varint(at_, field << 3 | static_cast<uint32_t>(type));
  }

  Buffer& to_;
  char* at_;
};

}  // namespace traceconv::perfetto_writer
