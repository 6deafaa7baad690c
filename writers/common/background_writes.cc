#include "writers/common/background_writes.h"

#include <utility>

#include "converter/base/os/output_file.h"

namespace traceconv {

BackgroundWrites::BackgroundWrites(WorkerPool& pool, Output& output)
    : pool_(pool),
      output_(output),
      workers_write_(pool.threads() > 1 && dynamic_cast<OutputFile*>(&output) != nullptr) {}

std::string_view BackgroundWrites::keep(Buffer& buffer) {
  if (gathered_.used == gathered_.buffers.size()) gathered_.buffers.emplace_back();
  Buffer& kept = gathered_.buffers[gathered_.used++];
  kept.swap(buffer);
  buffer.clear();
  return kept.view();
}

void BackgroundWrites::start() {
  task_.wait();
  if (workers_write_) std::swap(gathered_, going_);
  const auto write = [this](const Load& load) {
    for (const std::string_view piece : load.pieces) output_.write(piece);
  };
  if (workers_write_) {
    task_ = pool_.start([this, write] { turns_.take([&] { write(going_); }); });
  } else {
    write(gathered_);
  }
  gathered_.used = 0;
  gathered_.pieces.clear();
}

}  // namespace traceconv
