// Events on disk, in blocks, in a temporary file that has no name.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "converter/base/file.h"
#include "converter/ir/chunk.h"

namespace traceconv {

struct SpillBlock {
  uint64_t offset;
  uint32_t packed_size;
  uint32_t plain_size;
  uint32_t events;
};

// Safe on any thread.
class SpillFile {
 public:
  explicit SpillFile(std::string temp_dir) : temp_dir_(std::move(temp_dir)) {}

  uint64_t append(std::string_view bytes);  // Returns their offset.
  std::shared_ptr<Chunk> read(const SpillBlock& block) const;

 private:
  std::string temp_dir_;
  std::mutex mutex_;
  File file_;  // Created by the first append.
  uint64_t size_ = 0;
};

// Writes one series of events.
class SpillWriter {
 public:
  // Small, because a merge holds two for each run.
  static constexpr size_t kBlockSize = 96 << 10;

  explicit SpillWriter(SpillFile& file) : file_(file) {}

  void add(std::span<const Event> events);
  std::vector<SpillBlock> finish();

 private:
  void pack_block();
  void write_packed();

  SpillFile& file_;
  Buffer rows_;
  Buffer data_;
  int64_t previous_ns_ = 0;
  Buffer packed_;
  std::vector<SpillBlock> blocks_;
  size_t blocks_written_ = 0;  // The offsets of later blocks count from the start of `packed_`.
};

}  // namespace traceconv
