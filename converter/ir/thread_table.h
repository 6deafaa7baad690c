#pragma once

#include <cstdint>
#include <memory>

#include "converter/ir/catalog.h"

namespace traceconv {

// Finds or adds the processes and tracks of one input, by number. For sources in which a number means one thing
// throughout; a reader that follows lifetimes adds to the catalog itself. For the ordered thread only.
class ThreadTable {
 public:
  explicit ThreadTable(Catalog& catalog);
  ~ThreadTable();

  ProcessId process(int64_t pid);
  TrackId thread(int64_t pid, int64_t tid);
  TrackId process_track(int64_t pid);
  TrackId global_track();

  // For sources that often give a tid alone: the thread last added with that tid, or else a new one. Until
  // thread(pid, tid) says better, a new one counts as the main thread of a process with its own number.
  TrackId thread(int64_t tid);

 private:
  struct Maps;
  Catalog& catalog_;
  std::unique_ptr<Maps> maps_;
};

}  // namespace traceconv
