#include "readers/perf/frame_cache.h"

#include "converter/symbols/names/demangle.h"

namespace traceconv::perf {
namespace {

size_t place_of_view(const AddressSpace& space, uint64_t stretch) {
  return (stretch + (uint64_t{space.number} << 20)) * 0x9e3779b97f4a7c15 >> 40;
}

}  // namespace

// The first round has the frames' slots fetched, and the second reads them.
size_t FrameCache::add_chain(const AddressSpace& space, ArrayView<uint64_t> chain, size_t from, size_t end,
                             Moment moment, Interval& moments, std::vector<FrameId>& frames) {
  if (keys_.size() < end - from) keys_.resize(end - from);
  RecentFrames::Key* const keys = keys_.data();
  size_t count = 0;
  View view;
  for (; from + count < end; ++count) {
    const uint64_t address = chain[from + count];
    if (address >= kFirstMarker) [[unlikely]]
      break;
    const bool is_return = count != 0 && address != 0;
    if (const uint64_t code = address - (is_return ? 1 : 0); !view.addresses.holds(code)) {
      view = view_of(space, code, moment);
      moments.narrow(view.moments);
    }
    keys[count] = view.key_of(address, is_return);
    recent_.prefetch(address + view.shift, is_return);
  }
  for (size_t i = 0; i < count; ++i) frames.push_back(frame_of(keys[i]));
  return count;
}

const FrameCache::View& FrameCache::find_view(const AddressSpace& space, uint64_t address, Moment moment) {
  for (const View& view : latest_) {
    if (view.holds(space, address, moment)) return view;
  }
  const View& view = mapping_view(space, address, moment);
  return latest_[replaced_++ % latest_.size()] = view.has_jit_symbols ? function_view(view, address, moment) : view;
}

const FrameCache::View& FrameCache::mapping_view(const AddressSpace& space, uint64_t address, Moment moment) {
  std::array<View, 2>& pair = mappings_[place_of_view(space, address >> 16) % mappings_.size()];
  for (const View& view : pair) {
    if (view.holds(space, address, moment)) return view;
  }
  const auto [region, addresses, moments] = space.find_code(address, moment);
  View view{&space, addresses, moments, 0, region.mapping, region.symbol, region.mapping};
  view.has_jit_symbols = space.jit_symbols.applies_to(region.mapping, catalog_);
  if (!view.has_jit_symbols && region.shared != MappingId::kNone) {
    view.mapping = region.shared;
    view.shift = catalog_[region.shared].start - catalog_[region.mapping].start;
  }
  pair[1] = std::exchange(pair[0], view);
  return pair[0];
}

const FrameCache::View& FrameCache::function_view(const View& around, uint64_t address, Moment moment) {
  constexpr size_t kFunctions = 8192;
  functions_.resize(kFunctions);
  View& view = functions_[place_of_view(*around.space, address >> 7) % kFunctions];
  if (view.holds(*around.space, address, moment)) return view;
  const RangeHistory::Found function = around.space->jit_symbols.functions.find(address, moment);
  view = around;
  view.addresses.narrow(function.addresses);
  view.moments.narrow(function.moments);
  view.symbol = function.region.symbol;
  if (function.region.mapping != MappingId::kNone) view.mapping = function.region.mapping;
  view.has_jit_symbols = false;
  return view;
}

FrameId FrameCache::intern(const RecentFrames::Key& key) {
  const SymbolId symbol =
      key.symbol != SymbolId::kNone ? key.symbol : embedded_symbol(key.mapping, key.address - (key.is_return ? 1 : 0));
  const FrameId frame = catalog_.intern_frame(key.mapping, key.address, key.is_return, symbol);
  recent_.add(key, frame);
  return frame;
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
