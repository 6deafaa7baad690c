#pragma once

#include "writers/common/background_writes.h"
#include "writers/nettrace/address_book.h"

namespace traceconv::nettrace_writer {

// The last stage, on the ordered thread: completes encoded batches, and writes them with their bookkeeping.
class FileWriter {
 public:
  FileWriter(const Workspace& workspace, Output& output, const Processes& processes, const SystemEvents& events);

  AddressBook& addresses() { return addresses_; }

  void start(int64_t first_ns, int64_t shift_ns);
  void commit(Batch& batch);
  // Writes the symbols, the count of lost events and the end mark.
  void finish();

 private:
  void add_system_row(uint32_t metadata_id, uint32_t thread, std::string_view payload);
  void add_notices(const Batch& batch, size_t& next, size_t before_row);
  bool check_guesses(Batch& batch, size_t first, size_t end);
  void write_stacks_with_inlines(const Batch& batch);
  void retire_exited(const Batch& batch);
  void write_scratch();

  Workspace workspace_;
  BackgroundWrites writes_;
  const SystemEvents& events_;
  AddressBook addresses_;
  Buffer system_;
  EventBlocks system_rows_{system_, kSystemCapture, 0};
  std::vector<size_t> system_ends_;           // For each segment, where the bookkeeping before it ends.
  std::vector<std::vector<SpaceId>> exited_;  // In each of the last batches.
  Buffer scratch_;
  int64_t shift_ns_ = 0;
  int64_t now_ns_ = 0;
  uint32_t event_sequence_ = 0;
};

}  // namespace traceconv::nettrace_writer
