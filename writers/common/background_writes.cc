#include "writers/common/background_writes.h"

#include <utility>

#include "converter/base/os/output_file.h"

namespace traceconv {

BackgroundWrites::BackgroundWrites(WorkerPool& pool, Output& output)
    : output_(output),
      workers_write_(pool.threads() > 1 && dynamic_cast<OutputFile*>(&output) != nullptr),
      writer_(pool) {}

std::string_view BackgroundWrites::keep(Buffer& buffer) {
  if (gathered_.used == gathered_.buffers.size()) gathered_.buffers.emplace_back();
  Buffer& kept = gathered_.buffers[gathered_.used++];
  kept.swap(buffer);
  buffer.clear();
  return kept.view();
}

void BackgroundWrites::start() {
  wait();
  if (workers_write_) std::swap(gathered_, going_);
  const auto write = [this](const Load& load) {
    for (const std::string_view piece : load.pieces) output_.write(piece);
  };
  if (workers_write_) {
    writer_.start([this, write] { write(going_); });
  } else {
    write(gathered_);
  }
  gathered_.used = 0;
  gathered_.pieces.clear();
}

}  // namespace traceconv
