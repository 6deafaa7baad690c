// The methods that a trace of the .NET runtime lists, kept to name the frames of the other inputs of a merge.
#pragma once

#include <map>
#include <vector>

#include "converter/ir/chunk.h"
#include "converter/ir/workspace.h"

namespace traceconv {

// Of one process.
struct ManagedCode {
  struct Method {
    uint64_t start;
    uint64_t end;
    uint64_t module_id;
    StringId name;  // kNone where different methods have had the addresses.
  };

  // Null if none has the address, or if it is not known which.
  const Method* find(uint64_t address) const;

  std::vector<Method> methods;           // By address, without overlaps.
  std::map<uint64_t, ModuleId> modules;  // By the runtime's id.
};
using Rundown = std::map<ProcessId, ManagedCode>;

// Goes by the records, so a trace that has been converted before serves as well as the runtime's own file.
class RundownCollector {
 public:
  explicit RundownCollector(const Workspace& workspace)
      : catalog_(workspace.catalog), charge_(workspace.budget, ".NET methods") {}

  void add(const Chunk& chunk);
  // What has been added since the last call.
  Rundown take();

 private:
  void add_record(const Event& event);

  Catalog& catalog_;
  MemoryCharge charge_;
  IdMap<TypeId, std::optional<bool>> names_code_;
  Buffer args_;
  Rundown rundown_;
};

}  // namespace traceconv
