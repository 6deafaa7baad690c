#pragma once

#include <tsl/robin_map.h>

#include <vector>

#include "converter/base/hash.h"
#include "converter/ir/workspace.h"

namespace traceconv::nettrace {

// Pairs starts and stops that have no activity id. Async code stops on whatever thread it was resumed on.
class ActivityPairs {
 public:
  struct Mark {
    uint64_t name;  // A hash of the process, the provider and the activity's name.
    int64_t tid;
    uint64_t subject;  // A hash of the first field and its value, which is often an id; 0 if there is none.
  };

  explicit ActivityPairs(const Workspace& workspace)
      : losses_(workspace.losses), charge_(workspace.budget, "open activities") {}

  // Both return the key of the async slice.
  uint64_t start(const Mark& mark);
  uint64_t stop(const Mark& mark, std::string_view shown_name);

 private:
  struct Open {
    int64_t tid;
    uint64_t subject;
    uint64_t key;
  };

  Losses& losses_;
  MemoryCharge charge_;
  tsl::robin_map<uint64_t, std::vector<Open>, NumberHash> open_;  // By name, the oldest first. None is empty.
  uint64_t starts_ = 0;
};

}  // namespace traceconv::nettrace
