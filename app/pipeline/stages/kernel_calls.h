#pragma once

#include <algorithm>

#include "app/pipeline/request.h"
#include "app/pipeline/stages/stage.h"
#include "converter/analysis/kernel/kernel_slices.h"
#include "converter/analysis/names.h"

namespace traceconv {

// Timelines make slices of system calls and interrupts by themselves. A selection that goes by slices needs them
// earlier, and then every output has them.
class KernelCalls final : public Stage {
 public:
  static bool is_needed(const Request& request) {
    return request.selection.min_duration_ns != 0 || !request.selection.during.empty() ||
           std::ranges::any_of(request.options.events,
                               [](const std::string& name) { return name == kSlicesEvent || is_syscall_name(name); });
  }

  KernelCalls(const Workspace& workspace, Stage& next)
      : next_(next), slices_(workspace, [this](const ChunkPtr& batch) {
          has_passed_any_ = true;
          next_.add(batch);
        }) {}

  void add(const ChunkPtr& batch) override { slices_.add(batch); }
  void finish() override {
    slices_.finish();
    next_.finish();
  }

 private:
  Stage& next_;
  KernelSlices slices_;
};

}  // namespace traceconv
