#pragma once

#include <tsl/robin_map.h>

#include <mutex>

#include "converter/ir/workspace.h"
#include "readers/jfr/names.h"
#include "readers/jfr/stacks.h"

namespace traceconv::jfr {

// Every chunk lists its methods again, under new keys. This knows them by a hash of their names' bytes, so that each is
// spelled and interned once. Safe on any thread.
class FrameNames {
 public:
  explicit FrameNames(const Workspace& workspace)
      : catalog_(workspace.catalog), charge_(workspace.budget, "distinct methods") {}

  void name(Stacks& stacks, const Pools& pools, const Names& names);
  // A frame that is named after a class, such as one that was allocated. kNone if it has no name.
  FrameId of_class(const Class& type, uint32_t entry, const Pools& pools, const Names& names);

 private:
  struct Method {
    Line line;
    MappingId mapping = MappingId::kNone;
  };

  Method intern(const MethodName& name);

  Catalog& catalog_;
  std::mutex mutex_;
  MemoryCharge charge_;
  tsl::robin_map<uint64_t, Method> methods_;
  tsl::robin_map<uint64_t, FrameId> frames_;
};

}  // namespace traceconv::jfr
