#pragma once

#include <string_view>
#include <vector>

#include "converter/base/buffer.h"
#include "converter/base/output.h"
#include "converter/base/worker_pool.h"

namespace traceconv {

// Lets a worker do the writing, while the ordered thread gathers what comes next. Nothing is copied.
class BackgroundWrites {
 public:
  BackgroundWrites(WorkerPool& pool, Output& output);

  // Takes the buffer's bytes, which last until they are written. The buffer is left empty, with other memory.
  std::string_view keep(Buffer& buffer);
  // Some of the bytes that were kept since the last start().
  void add(std::string_view bytes) { gathered_.pieces.push_back(bytes); }
  // Waits for the writes before, and starts these.
  void start();
  void wait() { writer_.wait(); }

 private:
  struct Load {
    std::vector<Buffer> buffers;
    size_t used = 0;
    std::vector<std::string_view> pieces;
  };

  Output& output_;
  const bool workers_write_;
  Load gathered_;
  Load going_;
  Turns writer_;
};

}  // namespace traceconv
