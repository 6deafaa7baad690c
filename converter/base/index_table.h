#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace traceconv {

// A hash index over entries that the caller stores elsewhere: 8 bytes a slot, whatever the key.
class IndexTable {
 public:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  // The index for which `equals(index)` holds, or kAbsent.
  template <typename Equals>
  uint32_t find(uint64_t hash, Equals equals) const {
    if (slots_.empty()) return kAbsent;
    const size_t mask = slots_.size() - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
      const Slot slot = slots_[at];
      if (slot.index == kAbsent || (slot.hash == static_cast<uint32_t>(hash) && equals(slot.index))) return slot.index;
    }
  }

  // The entry must not be there yet.
  void insert(uint64_t hash, uint32_t index) {
    if (++size_ * 4 > slots_.size() * 3) grow();
    place({static_cast<uint32_t>(hash), index});
  }

  void prefetch(uint64_t hash) const {
    if (!slots_.empty()) __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]);
  }
  void clear();  // Keeps the memory.
  size_t size() const { return size_; }
  size_t memory() const { return slots_.size() * sizeof(Slot); }

 private:
  struct Slot {
    uint32_t hash = 0;
    uint32_t index = kAbsent;
  };

  void place(Slot slot) {
    const size_t mask = slots_.size() - 1;
    size_t at = slot.hash & mask;
    while (slots_[at].index != kAbsent) at = (at + 1) & mask;
    slots_[at] = slot;
  }
  void grow();

  std::vector<Slot> slots_;
  size_t size_ = 0;
};

}  // namespace traceconv
