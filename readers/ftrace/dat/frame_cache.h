#pragma once

#include <tsl/robin_map.h>

#include <cstdint>

#include "converter/base/hash.h"
#include "converter/ir/workspace.h"
#include "readers/ftrace/dat/kernel_symbols.h"

namespace traceconv::ftrace {

// Turns addresses into frames, named from the trace's own kallsyms. Each thread has its own.
class FrameCache {
 public:
  FrameCache(const Workspace& workspace, const KernelSymbols& symbols, uint8_t long_size)
      : workspace_(workspace), symbols_(symbols), long_size_(long_size) {}

  FrameId kernel_frame(uint64_t address, bool is_return);
  // trace.dat does not say what was mapped there.
  FrameId user_frame(uint64_t address, bool is_return) {
    return workspace_.catalog.intern_frame(MappingId::kNone, address, is_return);
  }

 private:
  MappingId kernel_mapping();

  const Workspace& workspace_;
  const KernelSymbols& symbols_;
  const uint8_t long_size_;
  MappingId mapping_ = MappingId::kNone;
  tsl::robin_map<uint64_t, FrameId, NumberHash> frames_[2];  // By is_return.
};

}  // namespace traceconv::ftrace
