#pragma once

#include <span>
#include <string>
#include <vector>

#include "converter/base/output.h"
#include "converter/ir/workspace.h"

namespace traceconv::flamegraph_writer {

// Writes sorted stacks as JSON strings with commas between, each the base64 of a gzipped block. In a block, a stack is
// these varints: how many names it shares with the stack before, how many follow, those names, and its values.
class StackBlocks {
 public:
  StackBlocks(const Workspace& workspace, Output& output);

  void add(std::span<const uint32_t> names, std::span<const int64_t> values);
  void finish();

  uint64_t stacks() const { return stacks_; }
  uint64_t frames() const { return frames_; }  // The names that were written.

 private:
  struct Block {
    Buffer plain;
    Buffer packed;
    std::string text;
  };
  static void encode(Block& block);
  void submit();

  std::vector<uint32_t> previous_;
  Buffer filling_;
  uint64_t stacks_ = 0;
  uint64_t frames_ = 0;
  std::string_view opening_ = "\n\"";
  OrderedJobs<Block> jobs_;
};

}  // namespace traceconv::flamegraph_writer
