#pragma once

#include "readers/nettrace/metadata.h"
#include "readers/nettrace/rows.h"

namespace traceconv::nettrace {

// A row of version 6's thread table.
struct ThreadEntry {
  uint64_t index = 0;
  int64_t pid = 0;
  int64_t tid = 0;
  std::string name;
  Notes notes;
};

// One pass over a file, the same for all versions. A method that throws InputError gives up its block.
class Walker {
 public:
  virtual ~Walker() = default;

 protected:
  Walker(const Input& input, const FileHeader& header) : input_(input), header_(header) {}

  void walk(Losses& losses);
  ByteCursor payload_of(const Row& row) const { return {row.payload, input_.place(row.offset)}; }

  const Input& input_;
  const FileHeader& header_;

 private:
  virtual void on_metadata(EventMetadata metadata) = 0;
  virtual void on_thread(ThreadEntry thread) = 0;
  virtual void on_events(RowReader& rows) = 0;
  virtual void on_stacks(ByteCursor /*block*/) {}
  virtual void on_labels(ByteCursor /*block*/) {}
  // `sequence` is the last number that the capture thread has used.
  virtual void on_checkpoint(uint64_t /*capture_thread*/, uint32_t /*sequence*/) {}
  virtual void on_thread_removed(uint64_t index) = 0;
  virtual void on_sequence_point(bool forgets_threads) = 0;
  // Before each block.
  virtual void on_progress(uint64_t /*offset*/) {}

  void visit(const Block& block);
  void visit_metadata(ByteCursor in);
  void visit_sequence_point(ByteCursor in);
};

}  // namespace traceconv::nettrace
