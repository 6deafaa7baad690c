// Arrays of strings, markers or other values, which wait in a temporary file until the rest of the document has come.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "converter/base/block_store.h"
#include "converter/ir/workspace.h"
#include "readers/common/json/array_pieces.h"

namespace traceconv::firefox {

// A handle.
struct ValueList {
  size_t first_block = 0;
  size_t block_limit = 0;
};

class ValueLists {
 public:
  struct Block {
    uint32_t count = 0;
    std::string_view values;  // For a ValueReader.
  };

  ValueLists(const Workspace& workspace, std::string_view file);

  // Starts to parse the array at `text` on workers, which may go on while later keys are read. With `only_stacks`, a
  // marker's data keeps nothing else. If it throws TextFault, `list` has the whole items before the fault.
  void read(json::TextStream& text, ValueList& list, bool only_stacks);
  void finish() { jobs_.drain(); }

  // After finish(). It takes the first block off the list, and may point into `scratch`. A damaged block is the last.
  std::optional<Block> take_block(ValueList& list, Buffer& scratch) const;
  template <typename Visit>
  void for_each(ValueList list, Visit visit) const {
    Buffer scratch;
    while (const std::optional<Block> block = take_block(list, scratch)) {
      for (ValueReader in(block->values); in.more();) visit(in.value());
    }
  }

 private:
  struct Header {
    uint32_t count = 0;
    uint32_t is_damaged = 0;
  };
  struct Job {
    json::ArrayPiece piece;
    bool only_stacks = false;
    Buffer block;
    json::Repairs repairs;
    std::optional<json::TextFault> fault;
  };

  void parse(Job& job);
  void commit(Job& job);

  Losses& losses_;
  std::string_view file_;
  BlockStore blocks_;
  size_t submitted_ = 0;
  std::vector<json::ItemWalker> walkers_;  // By thread.
  OrderedJobs<Job> jobs_;
};

}  // namespace traceconv::firefox
