// The recorded machine over time: its threads as tracks of the catalog, and the code in each address space.
#pragma once

#include <optional>

#include "converter/ir/reader.h"
#include "readers/perf/jit_symbols.h"
#include "readers/perf/modules.h"
#include "readers/perf/task_tree.h"

namespace traceconv::perf {

struct AddressSpace {
  RangeHistory::Found find_code(uint64_t address, Moment moment) const;

  uint32_t number = 0;  // Distinct.
  RangeHistory code;    // What it mapped itself.
  JitSymbols jit_symbols;
  // A fork shares the first `inherited_count` changes of this space's code, and what that one inherited.
  const AddressSpace* inherited_from = nullptr;
  size_t inherited_count = 0;
  MappingId program = MappingId::kNone;  // The first mapping, its own or an ancestor's.
};

// Built on the ordered thread, then safe on any.
class Machine {
 public:
  struct Thread {
    TrackId track = TrackId::kNone;  // kNone if the survey saw no such thread.
    const AddressSpace* space = nullptr;
    Interval moments{0, 0};   // For which its key means this thread.
    bool has_events = false;  // Its process has.
  };

  struct LastUse {
    Moment moment;
    MappingId mapping;
  };

  Machine(const Recording& recording, const TaskLog& log, TraceBuilder& trace);

  [[gnu::noinline]] Thread thread(uint64_t key, Moment moment) const;
  const TaskTree& tasks() const { return tasks_; }
  const Modules& modules() const { return modules_; }
  const AddressSpace& kernel() const { return spaces_[0]; }
  const Module* kernel_image() const { return kernel_image_; }  // Null if it was not recorded.
  // For the mappings of processes, earliest first. Empty if the events have no times.
  const PagedArray<LastUse>& last_uses() const { return last_uses_; }

 private:
  // What is known about a life while building.
  struct Heritage {
    std::optional<Moment> last_use;  // Of its code, by itself or an heir.
    AddressSpace* space = nullptr;
    PagedVector<uint32_t> count_after_map;  // How many changes each of its maps brings it to.
  };

  void add_kernel();
  void add_process(const ProcessLife& life);
  void add_address_space(const ProcessLife& life, Process& process);
  std::optional<symbols::JitDump> load_jitdump(const ProcessLife& life);
  PagedVector<RangeHistory::Change> own_code(const ProcessLife& life, int64_t namespace_pid);
  Region region_of(const Mapping& mapping, bool has_jit);
  void list_mappings(const AddressSpace& space, Process& process) const;
  void find_heirs();
  void find_last_uses();
  AddressSpace& new_space();
  std::optional<int64_t> time_of(std::optional<Moment> moment) const;

  const Recording& recording_;
  const TaskLog& log_;
  TraceBuilder& trace_;
  TaskTree tasks_;
  Modules modules_;
  PagedArray<AddressSpace> spaces_;  // The kernel's, an empty one, then those of processes that have events.
  const Module* kernel_image_ = nullptr;
  // By the index of the life.
  PagedArray<ProcessId> process_ids_;
  PagedArray<const AddressSpace*> process_spaces_;
  PagedArray<TrackId> track_ids_;
  PagedArray<Heritage> heritage_;
  PagedArray<LastUse> last_uses_;
  MemoryCharge charge_;
};

}  // namespace traceconv::perf
