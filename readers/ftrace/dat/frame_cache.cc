#include "readers/ftrace/dat/frame_cache.h"

#include <algorithm>

#include "readers/ftrace/rows.h"

namespace traceconv::ftrace {

FrameId FrameCache::kernel_frame(uint64_t address, bool is_return) {
  constexpr size_t kMaxCachedFrames = 32 << 10;
  auto& frames = frames_[is_return ? 1 : 0];
  if (const auto found = frames.find(address); found != frames.end()) return found->second;
  if (frames.size() == kMaxCachedFrames) frames.clear();
  Catalog& catalog = workspace_.catalog;
  const KernelSymbols::Function* function = workspace_.options.symbols.enabled ? symbols_.find(address) : nullptr;
  const SymbolId symbol = function != nullptr ? catalog.intern_symbol(function->name) : SymbolId::kNone;
  const MappingId mapping = address >= catalog[kernel_mapping()].start ? kernel_mapping() : MappingId::kNone;
  return frames[address] = catalog.intern_frame(mapping, address, is_return, symbol);
}

// The trace does not say which kernel ran, so only a file that the user names may add symbols.
MappingId FrameCache::kernel_mapping() {
  if (mapping_ != MappingId::kNone) return mapping_;
  Module module = kernel_module();
  const SymbolOptions& options = workspace_.options.symbols;
  module.look_up = !symbols_.is_of_previous_boot() && (!options.kallsyms.empty() || !options.vmlinux.empty());
  const uint64_t start = std::min(symbols_.lowest_address(), uint64_t{1} << (long_size_ == 8 ? 63 : 30));
  const uint64_t end = long_size_ == 8 ? UINT64_MAX : UINT32_MAX;
  return mapping_ = workspace_.catalog.intern(Mapping{workspace_.catalog.intern(module), start, end});
}

}  // namespace traceconv::ftrace
