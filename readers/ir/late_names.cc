#include "readers/ir/late_names.h"

#include "converter/symbols/binaries.h"
#include "converter/symbols/finder.h"

namespace traceconv::ir_reader {
namespace {

constexpr LossKind kCannotAddNames{"ir.cannot_add_names",
                                   "frames stay without names, as the file lacks the kernel's address or the JIT's pid",
                                   Severity::kNote};

// Without its address, the kernel would get wrong names from the table of another boot.
bool can_be_looked_up(const Module& module) {
  if (module.kind == ModuleKind::kKernel || module.kind == ModuleKind::kKernelModule)
    return module.reference_address != 0;
  return module.kind == ModuleKind::kJit ? module.pid != 0 : module.kind != ModuleKind::kOther;
}

}  // namespace

LateNames::LateNames(TraceBuilder& trace, std::string file) : trace_(trace), file_(std::move(file)) {
  // The file holds no inodes, so only a build id or --symfs can tie a binary to it.
  trace.binaries.finder().set_origin(file_, {.is_this_host = false});
}

bool LateNames::are_asked_for(const SymbolOptions& options) {
  return options.enabled && !(options.symfs.empty() && options.symbol_dirs.empty() && options.kallsyms.empty() &&
                              options.vmlinux.empty() && options.debuginfod_urls.empty());
}

void LateNames::prepare(Module& module) const {
  module.look_up = can_be_looked_up(module);
  module.recording = file_;
  if (module.kind == ModuleKind::kUser && module.text_address == 0) trace_.binaries.describe(module);
}

void LateNames::note_unnamed(MappingId mapping) const {
  const Module& module = trace_.catalog[trace_.catalog[mapping].module];
  if (!module.look_up && module.kind != ModuleKind::kOther) trace_.losses.add_named(kCannotAddNames, module.path);
}

}  // namespace traceconv::ir_reader
