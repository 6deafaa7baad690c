#pragma once

#include <array>
#include <cstdlib>
#include <memory>

#include "readers/perf/machine.h"

namespace traceconv::perf {

// Turns addresses into frames of the catalog. Each worker has its own.
class FrameCache {
 public:
  struct Entry {
    uint64_t address = 0;
    uint32_t owner = 0;  // The address space's number, and in the low bit whether the address follows a call.
    FrameId frame = FrameId::kNone;
    Interval moments{0, 0};
  };

  // `size` is a power of two.
  FrameCache(const Machine& machine, Catalog& catalog, size_t size);

  [[gnu::always_inline]] void prefetch(const AddressSpace& space, uint64_t address, bool is_return = false) const {
    __builtin_prefetch(&slot(address, owner_of(space, is_return)));
  }

  const Entry& find(const AddressSpace& space, uint64_t address, bool is_return, Moment moment) {
    const uint32_t owner = owner_of(space, is_return);
    Entry& entry = slot(address, owner);
    if (entry.address != address || entry.owner != owner || !entry.moments.holds(moment)) [[unlikely]] {
      entry.address = address;
      entry.owner = owner;
      fill(space, moment, entry);
    }
    return entry;
  }

  const RangeHistory::Found& region(const AddressSpace& space, uint64_t address, Moment moment);

  // For a guest's or a hypervisor's code, which the recorded mappings do not describe.
  FrameId foreign_frame(CpuMode mode, uint64_t address, bool is_return);

 private:
  static constexpr uint64_t kMultiplier = 0x9e3779b97f4a7c15;

  struct RegionEntry {
    const AddressSpace* space = nullptr;
    RangeHistory::Found found;
  };

  struct Free {
    void operator()(Entry* entries) const { std::free(entries); }
  };

  static uint32_t owner_of(const AddressSpace& space, bool is_return) {
    return space.number << 1 | (is_return ? 1 : 0);
  }
  Entry& slot(uint64_t address, uint32_t owner) const {
    return entries_[(address + (uint64_t{owner} << 20)) * kMultiplier >> shift_];
  }
  void fill(const AddressSpace& space, Moment moment, Entry& entry);
  SymbolId embedded_symbol(MappingId mapping, uint64_t address);

  const Machine& machine_;
  Catalog& catalog_;
  std::unique_ptr<Entry[], Free> entries_;
  int shift_;
  std::array<RegionEntry, 1024> regions_;
  std::array<ModuleId, 6> foreign_modules_{};  // By CpuMode.
};

}  // namespace traceconv::perf
