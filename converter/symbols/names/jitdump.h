// jit-PID.dump: a JIT compiler's log of which function was at which address, and when.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/ir/workspace.h"

namespace traceconv::symbols {

class Finder;

// From `time` on, these addresses hold this function. A move is a load at the new address, under the same name.
struct JitLoad {
  uint64_t time = 0;
  uint64_t start = 0;
  uint64_t end = 0;  // Exclusive, and above `start`.
  std::string name;
};

struct JitDump {
  uint32_t pid = 0;            // As the process saw it.
  bool times_are_tsc = false;  // Otherwise they are nanoseconds, normally on CLOCK_MONOTONIC.
  std::vector<JitLoad> loads;  // By time; ties keep the file's order.
};

// Whether an executable mapping of this path announces a dump.
bool is_jitdump_path(std::string_view path);

// Looks for the dump that was at `recorded_path`. A dump that is missing or damaged is counted as a loss; a damaged one
// keeps its whole records. Gives nothing with --no-symbols. Safe on any thread.
std::optional<JitDump> load_jitdump(const Workspace& workspace, Finder& finder, std::string_view recorded_path,
                                    std::string_view recording);

}  // namespace traceconv::symbols
