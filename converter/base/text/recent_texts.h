#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "converter/base/buffer.h"

namespace traceconv {

// A cache in front of a table of names, for loops that look one up for every event. A few bytes of a text choose its
// slot, so a hit costs no hash of the whole. It is small enough to stay in a core's own cache.
template <int kSlotBits>
class RecentTexts {
 public:
  // What `look_up` gave when it was last called for this text and tag.
  template <typename LookUp>
  [[gnu::always_inline]] uint32_t find(std::string_view text, uint8_t tag, LookUp look_up) {
    if (text.size() - 1 >= UINT8_MAX) [[unlikely]]
      return look_up();
    const auto check = static_cast<uint16_t>(uint32_t{tag} << 8 | text.size());
    Slot& slot = slots_[(sample_of(text) + check) * 0x9e3779b97f4a7c15 >> (64 - kSlotBits)];
    if (slot.check != check || std::memcmp(texts_.data() + slot.offset, text.data(), text.size()) != 0) [[unlikely]]
      fill(slot, check, text, look_up());
    return slot.value;
  }

  void clear() {
    slots_.fill({});
    texts_.clear();
  }

 private:
  struct Slot {
    uint16_t check = 0;  // The tag and the size.
    uint16_t offset = 0;
    uint32_t value = 0;
  };

  [[gnu::noinline]] void fill(Slot& slot, uint16_t check, std::string_view text, uint32_t value) {
    if (static_cast<uint8_t>(slot.check) < text.size()) {
      if (texts_.size() > UINT16_MAX) clear();
      slot.offset = static_cast<uint16_t>(texts_.size());
      texts_.extend(text.size());
    }
    store_bytes(texts_.data() + slot.offset, text);
    slot.check = check;
    slot.value = value;
  }

  static uint64_t sample_of(std::string_view text) {
    const char* at = text.data();
    if (text.size() < sizeof(uint32_t))
      return uint64_t{load<uint8_t>(at)} << 40 | uint64_t{load<uint8_t>(at + text.size() - 1)} << 32;
    const size_t last = text.size() - sizeof(uint32_t);
    return uint64_t{load<uint32_t>(at + last / 2) + 31 * load<uint32_t>(at)} << 32 | load<uint32_t>(at + last);
  }

  std::array<Slot, size_t{1} << kSlotBits> slots_{};
  Buffer texts_;
};

}  // namespace traceconv
