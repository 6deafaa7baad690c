// `shared.frames`. The viewer tells frames apart by their index, so there is one for each function.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "converter/base/block_store.h"
#include "converter/base/output.h"
#include "converter/base/string_index.h"
#include "converter/ir/workspace.h"

namespace traceconv::speedscope_writer {

// For after the frames have their names.
class FrameTable {
 public:
  explicit FrameTable(const Workspace& workspace)
      : workspace_(workspace), charge_(workspace.budget, "distinct frames"), blocks_(workspace.options.temp_dir) {}

  uint32_t index_of_name(std::string_view name) { return add(name, {}, 0); }
  // Appends the indexes of the frame's functions, the innermost first.
  void append(FrameId frame, std::vector<uint32_t>& to) {
    const uint32_t known = only_indexes_[frame];
    known != 0 ? to.push_back(known - 1) : append_new(frame, to);
  }

  // The items of the list, with their commas.
  void write(Output& output) const;

 private:
  void append_new(FrameId frame, std::vector<uint32_t>& to);
  uint32_t add(std::string_view name, std::string_view file, uint32_t line);

  Workspace workspace_;
  MemoryCharge charge_;
  IdMap<FrameId, uint32_t> only_indexes_;  // From 1, for the frames that have one function.
  StringIndex recent_;
  uint32_t forgotten_ = 0;
  Buffer key_;
  Buffer text_;
  BlockStore blocks_;  // Of the text before `text_`.
};

}  // namespace traceconv::speedscope_writer
