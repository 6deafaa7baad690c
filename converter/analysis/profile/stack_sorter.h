#pragma once

#include <functional>
#include <span>
#include <vector>

#include "converter/base/block_store.h"
#include "converter/base/string_index.h"
#include "converter/ir/workspace.h"

namespace traceconv {

// Sorts lists of numbers, and adds up the values of equal lists. What does not fit in memory goes to a temporary file.
class StackSorter {
 public:
  using Visit = std::function<void(std::span<const uint32_t> stack, int64_t value)>;

  explicit StackSorter(const Workspace& workspace) : blocks_(workspace.options.temp_dir), writer_(workspace.pool) {}

  void add(std::span<const uint32_t> stack, int64_t value);
  // Visits each distinct list once, in lexicographic order.
  void drain(const Visit& visit);

 private:
  class RunReader;
  struct Table {
    StringIndex keys;  // The numbers are big-endian, so that keys compare as the lists do.
    std::vector<int64_t> values;
  };

  void write_run(Table& table);

  Buffer key_;
  Table filling_;

  // These belong to `writer_` while it runs.
  Table writing_;
  BlockStore blocks_;
  std::vector<size_t> run_ends_;  // In blocks.
  Turns writer_;
};

}  // namespace traceconv
