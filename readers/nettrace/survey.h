// The first pass. Names come at the end of a file, so they are collected before any event is converted.
#pragma once

#include <deque>

#include "converter/ir/workspace.h"
#include "readers/nettrace/code_ranges.h"
#include "readers/nettrace/metadata.h"

namespace traceconv::nettrace {

// One lifetime of a pid, with what names its addresses.
struct Program {
  struct Method {
    uint64_t module_id;
    StringId name;
  };
  struct Label {
    StringId name;
    StringId assembly;  // The file name of a .NET method's assembly.
  };
  struct Region {
    MappingId mapping;
    bool is_invented;
    uint64_t moved_by;
  };

  uint64_t first_offset = 0;  // The pid's rows belong to it from here on.
  Process process;
  int64_t parent_pid = 0;
  bool is_announced = false;
  bool has_cpu_samples = false;  // Of a native profiler.
  CodeRanges<Method> methods;
  std::map<uint64_t, MappingId> modules;  // Managed ones, by the runtime's id.
  CodeRanges<Region> regions;
  CodeRanges<Label> symbols;
  std::map<std::string, std::string, std::less<>> assembly_paths;  // Of the mapped DLLs, by file name.
};

struct Survey {
  static constexpr uint64_t kStretchSize = 256 << 10;

  // A thread that the scheduler's tracepoints tell of.
  struct Task {
    int64_t pid = 0;
    int64_t tid = 0;
  };

  explicit Survey(MemoryBudget& budget) : charge(budget, "methods, symbols and processes") {}

  // The pid's latest program; a new one if it has none.
  uint32_t current_program(int64_t pid);
  uint32_t add_program(int64_t pid, uint64_t first_offset);

  MemoryCharge charge;
  std::deque<Program> programs;
  std::map<int64_t, std::vector<uint32_t>> programs_of_pid;  // In the file's order.
  // For each stretch of the file, the earliest time of the blocks that start in it or later.
  std::vector<int64_t> earliest_ns;
  std::map<int64_t, Task> tasks;  // By the kernel's tid, which in a container is not the file's.
  std::map<std::pair<int64_t, int64_t>, std::string> thread_names;  // By pid and tid.
  std::optional<EventMetadata> thread_sample;
  TypeId cpu_sample = TypeId::kNone;  // If the file has samples of Universal.Events/cpu.
  int64_t sample_interval_ns = 0;     // As measured.
  uint64_t lost_events = 0;
  bool has_rundown = false;
  bool looks_up_names = false;  // Some module is left to the symbolizer.
  bool is_linux = false;
  bool is_one_collect = false;  // That writer departs from the specification in small ways.
};

Survey survey_file(const Input& input, const FileHeader& header, const Workspace& workspace);

}  // namespace traceconv::nettrace
