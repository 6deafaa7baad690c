// The file's `stackFrames`, to which an event refers with `sf` in place of repeating the names of its stack.
#pragma once

#include <span>
#include <vector>

#include "converter/analysis/names.h"
#include "converter/base/output.h"
#include "converter/base/string_index.h"
#include "converter/ir/workspace.h"

namespace traceconv::chrome_json_writer {

// Calls `take` with each name that a frame has in a stack, the outermost first.
template <typename Take>
void for_each_name(const Catalog& catalog, const Frame& frame, bool inlines, Take take) {
  const auto functions = catalog[frame.symbol()].shown(inlines);
  if (functions.empty()) take(unnamed_frame_name(catalog, frame));
  for (size_t i = functions.size(); i-- > 0;) take(catalog[functions[i].function]);
}

class SharedStacks {
 public:
  // The event lists its frames itself. So do a file's first, which keeps a small file plain to read, and those with a
  // new stack once the table is full.
  static constexpr uint32_t kInline = 0;

  explicit SharedStacks(const Workspace& workspace)
      : catalog_(workspace.catalog), inlines_(workspace.options.inlines) {}

  // The id of the leaf, or kInline. The stack is not empty.
  uint32_t id_of(std::span<const FrameId> stack);

  bool empty() const { return nodes_.size() == 0; }
  // Appends the table to `text`, which it passes on to `output` as it grows.
  void write(Buffer& text, Output& output) const;

 private:
  struct Node {
    uint32_t parent;  // 0 for a root.
    uint32_t name;
  };

  uint32_t add(std::span<const FrameId> stack);

  const Catalog& catalog_;
  const bool inlines_;
  uint64_t inline_frames_ = 0;
  StringIndex stacks_;
  std::vector<uint32_t> leaves_;  // Of `stacks_`.
  StringIndex names_;
  StringIndex nodes_;  // A node's id is its index plus 1.
};

}  // namespace traceconv::chrome_json_writer
