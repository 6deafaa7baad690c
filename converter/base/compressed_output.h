#pragma once

#include <cstdint>

#include "converter/base/buffer.h"
#include "converter/base/output.h"
#include "converter/base/worker_pool.h"

namespace traceconv {

enum class Wrapper : uint8_t {
  kGzip,  // One member: browsers and speedscope read no further.
  kZstd,
};

// Compresses blocks of a fixed size on the workers, so the bytes do not depend on the number of threads.
class CompressedOutput final : public Output {
 public:
  CompressedOutput(Wrapper wrapper, Output& to, WorkerPool& pool, const MemoryBudget& budget);

  void write(std::string_view bytes) override;
  void finish();

 private:
  struct Block {
    Buffer plain;
    Buffer packed;
    uint32_t crc = 0;
    bool is_last = false;
  };

  void submit(bool is_last);
  void pack(Block& block) const;
  void commit(const Block& block);

  Wrapper wrapper_;
  Output& to_;
  Buffer pending_;
  uint32_t crc_ = 0;
  uint64_t plain_size_ = 0;
  OrderedJobs<Block> blocks_;
};

}  // namespace traceconv
