#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "converter/base/block_store.h"
#include "converter/ir/workspace.h"

namespace traceconv::speedscope_writer {

// Sorts records by row and then by time, through a temporary file. Equals keep their order.
class RecordSorter {
 public:
  struct Record {
    uint32_t row;
    int64_t time_ns;
    std::string_view bytes;
  };

  explicit RecordSorter(const Workspace& workspace) : blocks_(workspace.options.temp_dir) {}

  void add(const Record& record);
  void drain(const std::function<void(const Record&)>& visit);

 private:
  struct Key {
    int64_t time_ns;
    uint32_t row;
    uint32_t offset;  // In `filling_`.
  };

  void write_run();

  std::vector<Key> keys_;
  Buffer filling_;
  BlockStore blocks_;
  std::vector<size_t> run_ends_;  // In blocks.
};

}  // namespace traceconv::speedscope_writer
