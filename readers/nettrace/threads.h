#pragma once

#include <tsl/robin_map.h>

#include "converter/base/hash.h"
#include "readers/nettrace/survey.h"
#include "readers/nettrace/walker.h"

namespace traceconv::nettrace {

// Adds the tracks and processes that rows use to the catalog.
class Threads {
 public:
  struct Binding {
    TrackId track = TrackId::kNone;
    uint32_t program = 0;
    const Program* code = nullptr;  // That program, for workers: the list of programs may grow while they run.
    uint64_t end_offset = 0;        // From here on, the pid is another program's.
  };

  Threads(const Workspace& workspace, const FileHeader& header, Survey& survey);

  void declare(ThreadEntry entry);
  void remove(uint64_t index);
  void forget();

  // Null if the thread was not declared. Valid until the next call.
  const Binding* of(const Row& row) {
    const auto found = bindings_.find(row.thread);
    return found != bindings_.end() && row.offset < found->second.end_offset ? &found->second : bind(row);
  }
  // The thread that a tracepoint means by `kernel_tid`; kNone if the file has no switch of it.
  TrackId of_task(int64_t kernel_tid, uint64_t offset);

 private:
  const Binding* bind(const Row& row);
  Binding program_at(int64_t pid, uint64_t offset);
  ProcessId process_of(uint32_t program, const ThreadEntry& entry, uint64_t offset);
  TrackId track_of(uint32_t program, const ThreadEntry& entry, uint64_t offset);

  Catalog& catalog_;
  const FileHeader& header_;
  Survey& survey_;
  MemoryCharge charge_;
  std::map<uint64_t, ThreadEntry> entries_;
  size_t entry_bytes_ = 0;
  tsl::robin_map<uint64_t, Binding, NumberHash> bindings_;
  IdMap<uint32_t, ProcessId> processes_;                     // By program.
  std::map<std::pair<uint32_t, int64_t>, TrackId> threads_;  // By program and tid.
};

}  // namespace traceconv::nettrace
