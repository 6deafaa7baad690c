#include "readers/perf/frame_cache.h"

#include <sys/mman.h>

#include "converter/symbols/demangle.h"

namespace traceconv::perf {

FrameCache::FrameCache(const Machine& machine, Catalog& catalog, size_t size)
    : machine_(machine), catalog_(catalog), shift_(64 - std::countr_zero(size)) {
  // Lookups are random, so without huge pages each would also miss the TLB.
  constexpr size_t kHugePage = 2 << 20;
  const size_t bytes = size * sizeof(Entry);
  entries_.reset(static_cast<Entry*>(std::aligned_alloc(bytes >= kHugePage ? kHugePage : sizeof(Entry), bytes)));
  if (entries_ == nullptr) throw std::bad_alloc();
  if (bytes >= kHugePage) madvise(entries_.get(), bytes, MADV_HUGEPAGE);
  std::uninitialized_default_construct_n(entries_.get(), size);
}

const RangeHistory::Found& FrameCache::region(const AddressSpace& space, uint64_t address, Moment moment) {
  RegionEntry& entry = regions_[((address >> 17) + space.number) * kMultiplier >> 40 & (regions_.size() - 1)];
  if (entry.space != &space || !entry.found.addresses.holds(address) || !entry.found.moments.holds(moment)) {
    entry = {&space, space.code.find(address, moment)};
  }
  return entry.found;
}

void FrameCache::fill(const AddressSpace& space, Moment moment, Entry& entry) {
  const bool is_return = (entry.owner & 1) != 0 && entry.address != 0;
  const uint64_t address = entry.address - (is_return ? 1 : 0);
  const RangeHistory::Found& found = region(space, address, moment);
  const MappingId mapping = found.region.mapping;
  SymbolId symbol = found.region.symbol;
  entry.moments = found.moments;

  if (!space.jit_symbols.empty() &&
      (mapping == MappingId::kNone || catalog_[catalog_[mapping].module].kind == ModuleKind::kJit)) {
    const RangeHistory::Found function = space.jit_symbols.find(address, moment);
    symbol = function.region.symbol;
    entry.moments.narrow(function.moments);
  }
  if (symbol == SymbolId::kNone) symbol = embedded_symbol(mapping, address);
  entry.frame = catalog_.intern_frame(mapping, entry.address, is_return, symbol);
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
