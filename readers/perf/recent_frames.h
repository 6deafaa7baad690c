#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

#include "converter/base/os/machine.h"
#include "converter/ir/ids.h"

namespace traceconv::perf {

// A cache in front of Catalog::intern_frame(), which all workers share without a lock.
class RecentFrames {
 public:
  struct Key {
    uint64_t address;
    MappingId mapping;
    SymbolId symbol;  // Only whether there is one is kept, so the caller must compare it with the frame's.
    bool is_return;
  };

  static constexpr size_t kSlotBytes = 16;

  // `size` is a power of two.
  explicit RecentFrames(size_t size) : shift_(64 - std::countr_zero(size)) {
    // Lookups are random, so without huge pages each would also miss the TLB.
    constexpr size_t kHugePage = 2 << 20;
    const size_t bytes = size * kSlotBytes;
    slots_.reset(static_cast<Slot*>(std::aligned_alloc(bytes >= kHugePage ? kHugePage : kSlotBytes, bytes)));
    if (slots_ == nullptr) throw std::bad_alloc();
    if (bytes >= kHugePage) prefer_huge_pages(slots_.get(), bytes);
    std::uninitialized_default_construct_n(slots_.get(), size);
  }

  // kNone if it is not there.
  FrameId find(const Key& key) const {
    const Slot& slot = slot_of(key.address, key.is_return);
    const uint64_t rest = slot.rest.load(std::memory_order_acquire) ^ check_of(key.address);
    const bool is_same =
        slot.address.load(std::memory_order_relaxed) == key.address && static_cast<uint32_t>(rest) == tag_of(key);
    return is_same ? static_cast<FrameId>(rest >> 32) : FrameId::kNone;
  }

  void add(const Key& key, FrameId frame) {
    Slot& slot = slot_of(key.address, key.is_return);
    slot.address.store(key.address, std::memory_order_relaxed);
    slot.rest.store((uint64_t{index_of(frame)} << 32 | tag_of(key)) ^ check_of(key.address), std::memory_order_release);
  }

  // Prefetching functions are forced inline, because GCC drops calls that it finds to have no effect.
  [[gnu::always_inline]] void prefetch(uint64_t address, bool is_return) const {
    __builtin_prefetch(&slot_of(address, is_return));
  }

 private:
  // `rest` is mixed with the address, so that a slot which is half replaced answers nobody.
  struct Slot {
    std::atomic<uint64_t> address = 0;
    std::atomic<uint64_t> rest = 0;
  };
  struct Free {
    void operator()(Slot* slots) const { std::free(slots); }
  };

  static uint32_t tag_of(const Key& key) {
    return index_of(key.mapping) << 2 | (key.symbol != SymbolId::kNone ? 2U : 0U) | (key.is_return ? 1U : 0U);
  }
  static uint64_t check_of(uint64_t address) { return address * 0xd6e8feb86659fd93 >> 32; }
  Slot& slot_of(uint64_t address, bool is_return) const {
    return slots_[(2 * address + (is_return ? 1 : 0)) * 0x9e3779b97f4a7c15 >> shift_];
  }

  std::unique_ptr<Slot[], Free> slots_;
  int shift_;
};

}  // namespace traceconv::perf
