#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "converter/base/bytes.h"

namespace traceconv {

// A cache in front of a table of names, for loops that look one up for every event. A few bytes of a text choose its
// slot, which holds the text itself, so a hit costs no hash of the whole and no walk through memory.
template <int kSlotBits>
class RecentTexts {
 public:
  // What `look_up` gave when it was last called for this text and tag.
  template <typename LookUp>
  [[gnu::always_inline]] uint32_t find(std::string_view text, uint8_t tag, LookUp look_up) {
    if (text.size() - 1 >= kLongest) [[unlikely]]
      return look_up();
    const auto check = static_cast<uint32_t>(generation_ << 16 | uint32_t{tag} << 8 | text.size());
    Slot& slot = slots_[(sample_of(text) + check) * 0x9e3779b97f4a7c15 >> (64 - kSlotBits)];
    if (slot.check != check || std::memcmp(slot.text.data(), text.data(), text.size()) != 0) [[unlikely]] {
      slot.value = look_up();
      slot.check = check;
      store_bytes(slot.text.data(), text);
    }
    return slot.value;
  }

  void clear() {
    if (++generation_ <= UINT16_MAX) return;
    generation_ = 0;
    for (Slot& slot : slots_) slot.check = 0;
  }

 private:
  static constexpr size_t kLongest = 120;

  struct alignas(64) Slot {
    uint32_t check = 0;
    uint32_t value = 0;
    std::array<char, kLongest> text{};
  };

  static uint64_t sample_of(std::string_view text) {
    const char* at = text.data();
    if (text.size() < sizeof(uint32_t))
      return uint64_t{load<uint8_t>(at)} << 40 | uint64_t{load<uint8_t>(at + text.size() - 1)} << 32;
    const size_t last = text.size() - sizeof(uint32_t);
    return uint64_t{load<uint32_t>(at + last / 2) + 31 * load<uint32_t>(at)} << 32 | load<uint32_t>(at + last);
  }

  std::vector<Slot> slots_{size_t{1} << kSlotBits};
  uint32_t generation_ = 0;
};

}  // namespace traceconv
