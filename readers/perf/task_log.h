// What the survey collects about processes and threads, in the order of the file.
#pragma once

#include <tsl/robin_map.h>

#include <algorithm>
#include <string>
#include <utility>

#include "converter/base/paged/number_map.h"
#include "converter/base/string_index.h"
#include "readers/perf/sample.h"

namespace traceconv::perf {

// When something happened: its time or, in a recording whose records lack times, its position.
using Moment = uint64_t;
constexpr Moment kNever = UINT64_MAX;

inline Moment position_of(size_t part, uint64_t offset) { return (uint64_t{part} << 48) + offset; }

inline uint64_t thread_key(int32_t pid, int32_t tid) {
  return uint64_t{static_cast<uint32_t>(pid)} << 32 | static_cast<uint32_t>(tid);
}
inline int32_t pid_in(uint64_t key) { return static_cast<int32_t>(key >> 32); }
inline int32_t tid_in(uint64_t key) { return static_cast<int32_t>(key); }
using PidAndTid = std::pair<int32_t, int32_t>;
inline PidAndTid ids_in(uint64_t key) { return {pid_in(key), tid_in(key)}; }

constexpr std::string_view kKernelPath = "[kernel.kallsyms]";
// The kernel's own mapping, as opposed to a module's. The name of a reference symbol may follow.
inline bool is_kernel_image(std::string_view path) { return path.starts_with(kKernelPath); }

struct TaskRecord {
  enum class Action : uint8_t { kFork, kExit, kRename, kExec, kMap, kKernelMap, kKernelSymbol, kPidNamespace };

  Action action;
  bool is_made_up = false;  // By perf, for a task that was already running.
  int32_t pid = 0;
  int32_t tid = 0;
  int32_t parent_pid = 0;
  int32_t parent_tid = 0;
  uint32_t text = 0;      // A name or a path, in TaskLog::texts.
  uint32_t build_id = 0;  // Likewise.
  uint64_t time = 0;
  Moment position = 0;
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t file_offset = 0;
  uint64_t inode = 0;  // Of the mapped file, or of the namespace.
  uint64_t inode_generation = 0;
};

// The times between which a thread has events.
struct Sighting {
  uint64_t first = UINT64_MAX;
  uint64_t last = 0;

  void add(Sighting other) { *this = {std::min(first, other.first), std::max(last, other.last)}; }
};
using Sightings = tsl::robin_map<uint64_t, Sighting, NumberHash>;  // By thread_key().

// A thread as sched_switch names it: by the kernel's own tid, which is not a sample's inside a pid namespace.
struct ScheduledTask {
  std::string name;
  std::optional<uint64_t> sampled_as;  // A thread_key(). A task outside the recorder's namespace is sampled as 0.
  bool has_other_ids = false;
};
using ScheduledTasks = tsl::robin_map<int32_t, ScheduledTask, NumberHash>;

class TaskLog {
 public:
  explicit TaskLog(MemoryBudget& budget) : charge_(budget, "names of programs and mapped files") { texts.add(""); }

  // Takes MMAP, MMAP2, COMM, FORK, EXIT, KSYMBOL and NAMESPACES, without header and trailer. Throws InputError.
  void add(RecordHeader header, ByteCursor in, const Origin& origin, Moment position, bool keep_data_maps);
  void add(const Sightings& seen, const ScheduledTasks& tasks);

  PagedArray<TaskRecord> records;
  StringIndex texts;
  NumberMap<PidAndTid, Sighting> sightings;  // These two are in no fixed order.
  NumberMap<int32_t, ScheduledTask> scheduled;

 private:
  bool parse_map(RecordHeader header, ByteCursor in, TaskRecord& record);
  bool parse_kernel_symbol(ByteCursor in, TaskRecord& record);

  MemoryCharge charge_;
};

}  // namespace traceconv::perf
