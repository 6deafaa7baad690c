// The names of code that a runtime compiled or loaded itself, as far as they are known before the samples are read.
#pragma once

#include <vector>

#include "converter/ir/reader.h"
#include "converter/symbols/names/jitdump.h"
#include "readers/perf/range_history.h"
#include "readers/perf/recording.h"

namespace traceconv::perf {

struct JitSymbols {
  // Whether the functions count inside a mapping, which may be kNone.
  bool applies_to(MappingId mapping, const Catalog& catalog) const;

  // The region of a .NET method has a mapping too: that of its assembly, without addresses, whatever the tier.
  RangeHistory functions;
  std::vector<MappingId> precompiled;  // The mappings of files in which such methods lie, sorted.
};

// From a process's jitdump, which may be null, and for .NET also from its perf map and the r2rmaps of its assemblies.
// The perf maps of other runtimes are left to the symbolizer, which reads only the names that are needed.
JitSymbols jit_symbols_of(const RangeHistory& code, const symbols::JitDump* dump, const Recording& recording,
                          TraceBuilder& trace);

}  // namespace traceconv::perf
