#pragma once

#include <optional>

#include "converter/ir/workspace.h"
#include "readers/nettrace/block_outline.h"
#include "readers/nettrace/lists_by_id.h"
#include "readers/nettrace/metadata.h"

namespace traceconv::nettrace {

// A row of version 6's thread table.
struct ThreadEntry {
  uint64_t index = 0;
  int64_t pid = 0;
  int64_t tid = 0;
  std::string name;
  Notes notes;
};

// A block, as a worker has read and prepared it.
struct LoadedBlock {
  Block extent;
  Buffer bytes{};
  BlockOutline outline{};  // Of events.
  ListBlock lists{};       // Of stacks or labels.
  std::optional<InputError> damage{};
};

// One pass over a file, the same for all versions. Workers read and prepare the blocks, and the other methods get them
// in order. A method that throws InputError gives up the rest of its block.
class Walker {
 public:
  virtual ~Walker() = default;

 protected:
  Walker(const Input& input, const FileHeader& header) : input_(input), header_(header) {}

  void walk(const Workspace& workspace, Losses& losses);
  ByteCursor body_of(const LoadedBlock& block) const { return {block.bytes.view(), input_.place(block.extent.offset)}; }
  ByteCursor payload_of(const Row& row) const { return {row.payload, input_.place(row.offset)}; }

  const Input& input_;
  const FileHeader& header_;

 private:
  virtual bool reads_lists() const = 0;
  // On any thread.
  virtual void prepare(LoadedBlock& block) const = 0;

  virtual void on_metadata(EventMetadata metadata) = 0;
  virtual void on_thread(ThreadEntry thread) = 0;
  virtual void on_events(LoadedBlock& block) = 0;
  virtual void on_stacks(ListBlock& /*block*/) {}
  virtual void on_labels(ListBlock& /*block*/) {}
  // `sequence` is the last number that the capture thread has used.
  virtual void on_checkpoint(uint64_t /*capture_thread*/, uint32_t /*sequence*/) {}
  virtual void on_thread_removed(uint64_t index) = 0;
  virtual void on_sequence_point(bool forgets_threads) = 0;
  // Before each block.
  virtual void on_progress(uint64_t /*offset*/) {}

  void read_block(LoadedBlock& block) const;
  void commit(LoadedBlock& block, Losses& losses);
  void visit(LoadedBlock& block);
  void visit_metadata(ByteCursor in);
  void visit_sequence_point(ByteCursor in);
};

}  // namespace traceconv::nettrace
