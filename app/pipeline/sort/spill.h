// Events on disk, in blocks, in a temporary file that has no name.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "converter/base/os/disk_reserve.h"
#include "converter/ir/chunk.h"

namespace traceconv {

// One that is not compressed has the same size packed and plain.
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

  // Compressing costs several times what the page cache does, so it starts only when the file has become large.
  bool wants_compression();
  uint64_t append(std::string_view bytes);  // Returns their offset.
  std::shared_ptr<Chunk> read(const SpillBlock& block) const;
  // Nothing can be read afterwards.
  void close() { file_ = File(); }
  bool is_open() const { return file_.is_open(); }

 private:
  void create();

  std::string temp_dir_;
  std::mutex mutex_;
  File file_;  // Created when it is first needed.
  DiskReserve reserve_;
  uint64_t size_ = 0;
  uint64_t plain_limit_ = 0;
};

// Writes one series of events.
class SpillWriter {
 public:
  // Small, because a merge holds two for each run.
  static constexpr size_t kBlockSize = DiskReserve::kWriteSize;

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
