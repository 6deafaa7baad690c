#pragma once

#include <string>
#include <string_view>

#include "converter/base/buffer.h"
#include "converter/base/os/file.h"
#include "converter/base/paged/array.h"

namespace traceconv {

// Blocks of bytes that a writer needs again later. The first few megabytes stay in memory, so that small traces need no
// temporary file.
class BlockStore {
 public:
  explicit BlockStore(std::string temp_dir) : temp_dir_(std::move(temp_dir)) {}

  void add(std::string_view block);
  size_t size() const { return blocks_.size(); }
  // The result may point into `scratch`. Safe on any thread while nothing is added.
  std::string_view get(size_t index, Buffer& scratch) const;

 private:
  struct Block {
    uint64_t offset;
    uint32_t size;
    bool in_file;
  };

  std::string temp_dir_;
  PagedArray<Block> blocks_;
  Buffer memory_;
  File file_;
  uint64_t file_size_ = 0;
};

}  // namespace traceconv
