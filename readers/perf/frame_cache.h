#pragma once

#include <array>
#include <vector>

#include "readers/perf/machine.h"
#include "readers/perf/recent_frames.h"

namespace traceconv::perf {

// Turns the addresses of a process into frames of the catalog. Each worker has its own.
class FrameCache {
 public:
  FrameCache(const Machine& machine, Catalog& catalog, RecentFrames& recent)
      : machine_(machine), catalog_(catalog), recent_(recent) {}

  // It guesses that the address lies in the same code as the last one.
  [[gnu::always_inline]] void prefetch(uint64_t address) const { recent_.prefetch(address + last_->shift, false); }

  FrameId find(const AddressSpace& space, uint64_t address, bool is_return, Moment moment) {
    is_return = is_return && address != 0;
    return frame_of(view_of(space, address - (is_return ? 1 : 0), moment).key_of(address, is_return));
  }

  // Appends the frames of a leaf and its return addresses, up to the first marker. Narrows `moments` to those at which
  // they are the same, and returns how many they are.
  size_t add_chain(const AddressSpace& space, ArrayView<uint64_t> chain, size_t from, size_t end, Moment moment,
                   Interval& moments, std::vector<FrameId>& frames);

  // As the process has it.
  MappingId mapping_at(const AddressSpace& space, uint64_t address, Moment moment) {
    return mapping_view(space, address, moment).own_mapping;
  }
  // For a guest's or a hypervisor's code, which the recorded mappings do not describe.
  FrameId foreign_frame(CpuMode mode, uint64_t address, bool is_return);

 private:
  // What a stretch of a process's addresses has in common.
  struct View {
    const AddressSpace* space = nullptr;
    Interval addresses{0, 0};
    Interval moments{0, 0};
    uint64_t shift = 0;  // From the process's addresses to those of `mapping`.
    MappingId mapping = MappingId::kNone;
    SymbolId symbol = SymbolId::kNone;
    MappingId own_mapping = MappingId::kNone;
    bool has_jit_symbols = false;  // Each function in it has a view of its own.

    bool holds(const AddressSpace& wanted, uint64_t address, Moment moment) const {
      return addresses.holds(address) && space == &wanted && moments.holds(moment);
    }
    RecentFrames::Key key_of(uint64_t address, bool is_return) const {
      return {address + shift, mapping, symbol, is_return};
    }
  };

  const View& view_of(const AddressSpace& space, uint64_t address, Moment moment) {
    if (!last_->holds(space, address, moment)) last_ = &find_view(space, address, moment);
    return *last_;
  }
  FrameId frame_of(const RecentFrames::Key& key) {
    const FrameId frame = recent_.find(key);
    if (frame != FrameId::kNone && (key.symbol == SymbolId::kNone || catalog_[frame].symbol() == key.symbol)) [[likely]]
      return frame;
    return intern(key);
  }

  [[gnu::noinline]] const View& find_view(const AddressSpace& space, uint64_t address, Moment moment);
  const View& mapping_view(const AddressSpace& space, uint64_t address, Moment moment);
  const View& function_view(const View& around, uint64_t address, Moment moment);
  [[gnu::noinline]] FrameId intern(const RecentFrames::Key& key);
  SymbolId embedded_symbol(MappingId mapping, uint64_t address);

  const Machine& machine_;
  Catalog& catalog_;
  RecentFrames& recent_;
  std::array<std::array<View, 2>, 512> mappings_{};  // Of each pair, the newer one first.
  std::vector<View> functions_;                      // Empty until there is JIT code.
  // A stack goes back and forth between a few. None has `has_jit_symbols`.
  std::array<View, 4> latest_{};
  size_t replaced_ = 0;
  const View* last_ = latest_.data();
  std::vector<RecentFrames::Key> keys_;
  std::array<ModuleId, 6> foreign_modules_{};  // By CpuMode.
};

}  // namespace traceconv::perf
