#pragma once

#include <optional>

#include "converter/symbols/finder.h"
#include "converter/symbols/unwind/frame_rule.h"

namespace traceconv::symbols {

class FrameTable;

// The unwind rules of one x86-64 or arm64 binary: .eh_frame, then .debug_frame, then what is known of stubs.
// For one thread, though the parsed tables are shared.
class CallFrames {
 public:
  CallFrames(Finder& finder, const Module& module, SharedElf binary);

  const ElfFile& binary() const { return *binary_; }
  std::optional<FrameRule> rule_at(uint64_t link_address);

 private:
  std::optional<FrameRule> debug_frame_rule(uint64_t link_address);

  Finder& finder_;
  const Module& module_;
  SharedElf binary_;
  std::shared_ptr<FrameTable> eh_frame_;
  std::optional<std::shared_ptr<FrameTable>> debug_frame_;  // Looked for on the first miss.
};

}  // namespace traceconv::symbols
