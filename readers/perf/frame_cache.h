#pragma once

#include <array>
#include <cstdlib>
#include <memory>
#include <vector>

#include "readers/perf/machine.h"

namespace traceconv::perf {

// Turns addresses into frames of the catalog. Each worker has its own.
class FrameCache {
 public:
  struct Entry {
    uint64_t address = 0;
    FrameId frame = FrameId::kNone;
    uint32_t view = 0;  // An index into `views_`, and in the low bit whether the address follows a call.
  };
  struct Found {
    FrameId frame;
    const Interval& moments;  // At which the answer is the same. Valid until the next call.
  };

  // `size` is a power of two.
  FrameCache(const Machine& machine, Catalog& catalog, size_t size);

  [[gnu::always_inline]] void prefetch(uint64_t address, bool is_return = false) const {
    __builtin_prefetch(&slot(address, is_return));
  }

  Found find(const AddressSpace& space, uint64_t address, bool is_return, Moment moment) {
    Entry& entry = slot(address, is_return);
    const View* view = &views_[entry.view >> 1];
    if (entry.address != address || ((entry.view & 1) != 0) != is_return || view->space != &space ||
        !view->moments.holds(moment)) [[unlikely]] {
      fill(space, address, is_return, moment, entry);
      view = &views_[entry.view >> 1];
    }
    return {entry.frame, view->moments};
  }

  const RangeHistory::Found& region(const AddressSpace& space, uint64_t address, Moment moment) {
    return region_entry(space, address, moment).found;
  }

  // For a guest's or a hypervisor's code, which the recorded mappings do not describe.
  FrameId foreign_frame(CpuMode mode, uint64_t address, bool is_return);

 private:
  static constexpr uint64_t kMultiplier = 0x9e3779b97f4a7c15;

  // What many addresses of one process have in common. Another process with the same region there has the same frames.
  struct View {
    const AddressSpace* space = nullptr;
    Interval moments{0, 0};
    Region region{};
  };
  struct RegionEntry {
    const AddressSpace* space = nullptr;
    RangeHistory::Found found;
    uint32_t view = 0;  // 0 until it is needed.
  };

  struct Free {
    void operator()(Entry* entries) const { std::free(entries); }
  };

  Entry& slot(uint64_t address, bool is_return) const {
    return entries_[(2 * address + (is_return ? 1 : 0)) * kMultiplier >> shift_];
  }
  RegionEntry& region_entry(const AddressSpace& space, uint64_t address, Moment moment);
  uint32_t view_of(const AddressSpace& space, uint64_t address, Moment moment);
  void fill(const AddressSpace& space, uint64_t address, bool is_return, Moment moment, Entry& entry);
  void clear();
  SymbolId embedded_symbol(MappingId mapping, uint64_t address);

  const Machine& machine_;
  Catalog& catalog_;
  std::unique_ptr<Entry[], Free> entries_;
  int shift_;
  std::vector<View> views_{View()};
  std::array<RegionEntry, 1024> regions_;
  std::array<ModuleId, 6> foreign_modules_{};  // By CpuMode.
};

}  // namespace traceconv::perf
