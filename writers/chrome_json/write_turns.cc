#include "writers/chrome_json/write_turns.h"

#include "converter/base/os/output_file.h"

namespace traceconv::chrome_json_writer {

WriteTurns::WriteTurns(const Output& output, Write write)
    : workers_may_write_(dynamic_cast<const OutputFile*>(&output) != nullptr), write_(std::move(write)) {}

// A part is written by its own task or an earlier one, and so before its commit.
void WriteTurns::on_encoded(uint64_t turn, std::string_view part) {
  if (!workers_may_write_) return;
  std::unique_lock lock(mutex_);
  ready_.emplace(turn, part);
  if (turn != due_) return;
  while (const auto next = ready_.extract(due_)) {
    lock.unlock();
    write_(next.mapped());
    lock.lock();
    ++due_;
  }
}

void WriteTurns::on_commit(std::string_view part) const {
  if (!workers_may_write_) write_(part);
}

}  // namespace traceconv::chrome_json_writer
