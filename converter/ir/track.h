// Where events happen: processes and tracks. All their text is valid UTF-8.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "converter/base/paged/memory.h"
#include "converter/ir/ids.h"

namespace traceconv {

// A mapping replaces whatever it overlaps, from this time on.
struct MappingChange {
  int64_t time_ns;
  MappingId mapping;
};

// One lifetime of a program. An exec, or a reused pid, starts another Process with the same pid.
struct Process {
  int64_t pid = 0;
  std::string name{};
  std::string command_line{};
  ProcessId parent = ProcessId::kNone;
  std::optional<int64_t> namespace_pid{};
  std::optional<int64_t> start_ns{};  // Absent if it was there when the trace began.
  std::optional<int64_t> end_ns{};
  // Its executable mappings in time order, the program's own first. After a fork without an exec, it also has those of
  // its parent. Frames may use mappings that are not listed: the kernel's, those of sources that keep no history, and
  // another process's mapping of the same part of a file.
  PagedVector<MappingChange> mappings{};
  std::string attributes{};  // Packed; see attributes.h.
};

enum class TrackKind : uint8_t {
  kThread,   // One lifetime of a thread in one Process.
  kProcess,  // For events of a whole process.
  kGlobal,   // For events of the whole trace, and for profiles, which have no threads.
  kLane,     // A named row of slices and instants that belongs to a thread, a process or neither.
  kCounter,  // One series of numbers that belongs to a thread, a process, a CPU or none of them.
};

struct Track {
  TrackKind kind = TrackKind::kThread;
  ProcessId process = ProcessId::kNone;  // Always set for threads, and for what belongs to a thread.
  std::optional<int64_t> tid{};          // Always set for threads, and for what belongs to a thread.
  std::string name{};
  bool is_idle = false;  // The thread that runs when nothing else does.

  // Counters only. Series with one name and process form one chart.
  std::string series{};
  std::string unit{};
  std::optional<uint32_t> cpu{};

  std::string attributes{};  // Packed; see attributes.h.
};

}  // namespace traceconv
