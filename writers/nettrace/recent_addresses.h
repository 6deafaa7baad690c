#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "converter/ir/ids.h"

namespace traceconv::nettrace_writer {

// One process as the file has it, with an address space of its own.
enum class SpaceId : uint32_t { kNone };

// A cache of the addresses that frames have in each process. One thread adds to it while others look them up.
class RecentAddresses {
 public:
  // `size` is a power of two.
  explicit RecentAddresses(size_t size) : slots_(size), mask_(size - 1) {}

  std::optional<uint64_t> find(FrameId frame, SpaceId space) const {
    const Slot& slot = slots_[place_of(frame, space)];
    const uint64_t address = slot.address.load(std::memory_order_relaxed);
    if (slot.check.load(std::memory_order_relaxed) != check_of(frame, space, address)) return std::nullopt;
    return address;
  }

  void add(FrameId frame, SpaceId space, uint64_t address) {
    Slot& slot = slots_[place_of(frame, space)];
    slot.address.store(address, std::memory_order_relaxed);
    slot.check.store(check_of(frame, space, address), std::memory_order_relaxed);
  }

  // Prefetching functions are forced inline, because GCC drops calls that it finds to have no effect.
  [[gnu::always_inline]] void prefetch(FrameId frame, SpaceId space) const {
    __builtin_prefetch(&slots_[place_of(frame, space)]);
  }

  size_t size() const { return slots_.size(); }
  size_t memory() const { return slots_.size() * sizeof(Slot); }

 private:
  // The check covers the address too, so that a slot which is half replaced answers nobody.
  struct Slot {
    std::atomic<uint64_t> address = 0;
    std::atomic<uint64_t> check = 1;
  };

  static constexpr uint64_t kMultiplier = 0x9e3779b97f4a7c15;

  static uint64_t check_of(FrameId frame, SpaceId space, uint64_t address) {
    return (uint64_t{index_of(space)} << 32 | index_of(frame)) * kMultiplier ^ address;
  }
  // Frames that were first seen together stay side by side.
  size_t place_of(FrameId frame, SpaceId space) const {
    return (index_of(frame) + (index_of(space) * kMultiplier >> 40)) & mask_;
  }

  std::vector<Slot> slots_;
  size_t mask_;
};

}  // namespace traceconv::nettrace_writer
