#include "readers/perf/frame_cache.h"

#include "converter/base/os/machine.h"
#include "converter/symbols/names/demangle.h"

namespace traceconv::perf {

FrameCache::FrameCache(const Machine& machine, Catalog& catalog, size_t size)
    : machine_(machine), catalog_(catalog), shift_(64 - std::countr_zero(size)) {
  // Lookups are random, so without huge pages each would also miss the TLB.
  constexpr size_t kHugePage = 2 << 20;
  const size_t bytes = size * sizeof(Entry);
  entries_.reset(static_cast<Entry*>(std::aligned_alloc(bytes >= kHugePage ? kHugePage : sizeof(Entry), bytes)));
  if (entries_ == nullptr) throw std::bad_alloc();
  if (bytes >= kHugePage) prefer_huge_pages(entries_.get(), bytes);
  std::uninitialized_default_construct_n(entries_.get(), size);
}

void FrameCache::clear() {
  std::fill_n(entries_.get(), size_t{1} << (64 - shift_), Entry());
  views_.resize(1);
  regions_.fill({});
}

FrameCache::RegionEntry& FrameCache::region_entry(const AddressSpace& space, uint64_t address, Moment moment) {
  RegionEntry& entry = regions_[((address >> 17) + space.number) * kMultiplier >> 40 & (regions_.size() - 1)];
  if (entry.space != &space || !entry.found.addresses.holds(address) || !entry.found.moments.holds(moment)) {
    entry = {&space, space.find_code(address, moment)};
  }
  return entry;
}

uint32_t FrameCache::view_of(const AddressSpace& space, uint64_t address, Moment moment) {
  RegionEntry& entry = region_entry(space, address, moment);
  View view{&space, entry.found.moments, entry.found.region};
  if (space.jit_symbols.applies_to(view.region.mapping, catalog_)) {
    const RangeHistory::Found function = space.jit_symbols.functions.find(address, moment);
    view.region.symbol = function.region.symbol;
    if (function.region.mapping != MappingId::kNone) view.region.mapping = function.region.mapping;
    view.moments.narrow(function.moments);
  } else if (entry.view != 0) {
    return entry.view;
  } else {
    entry.view = static_cast<uint32_t>(views_.size());
  }
  views_.push_back(view);
  return static_cast<uint32_t>(views_.size() - 1);
}

void FrameCache::fill(const AddressSpace& space, uint64_t address, bool is_return, Moment moment, Entry& entry) {
  constexpr size_t kMaxViews = 1 << 16;
  if (views_.size() == kMaxViews) clear();
  const bool follows_call = is_return && address != 0;
  const uint64_t code_address = address - (follows_call ? 1 : 0);
  const uint32_t view = view_of(space, code_address, moment);
  const auto [mapping, symbol] = views_[view].region;
  const Region& before = views_[entry.view >> 1].region;
  if (entry.frame == FrameId::kNone || entry.address != address || ((entry.view & 1) != 0) != is_return ||
      before.mapping != mapping || before.symbol != symbol) {
    entry.frame = catalog_.intern_frame(mapping, address, follows_call,
                                        symbol != SymbolId::kNone ? symbol : embedded_symbol(mapping, code_address));
  }
  entry.address = address;
  entry.view = view << 1 | (is_return ? 1 : 0);
}

SymbolId FrameCache::embedded_symbol(MappingId mapping, uint64_t address) {
  const EmbeddedFile* file = machine_.modules().embedded(catalog_[mapping].module);
  const std::string_view name = file != nullptr ? file->name_at(catalog_[mapping], address) : "";
  return name.empty() ? SymbolId::kNone : catalog_.intern_symbol(symbols::demangle(std::string(name)));
}

FrameId FrameCache::foreign_frame(CpuMode mode, uint64_t address, bool is_return) {
  ModuleId& module = foreign_modules_[static_cast<size_t>(mode)];
  if (module == ModuleId::kNone) {
    const char* guest = mode == CpuMode::kGuestKernel ? "[guest.kernel]" : "[guest.user]";
    module = catalog_.intern(Module{.path = mode == CpuMode::kHypervisor ? "[hypervisor]" : guest});
  }
  // Writers want a mapping around each address.
  constexpr uint64_t kSpan = 1 << 30;
  const uint64_t start = address & ~(kSpan - 1);
  const MappingId mapping = catalog_.intern(Mapping{module, start, start + std::min(kSpan, UINT64_MAX - start), start});
  return catalog_.intern_frame(mapping, address, is_return && address != start);
}

}  // namespace traceconv::perf
