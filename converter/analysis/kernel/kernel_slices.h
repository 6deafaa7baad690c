// Turns the records of system calls and interrupts into slices. It goes by the names of record types and of their
// fields, so a reader only has to keep the kernel's, on a kInstant row with its thread and CPU:
//
//   sys_enter, sys_exit                     id; the trace's property kArchitecture says what the numbers mean
//   sys_enter_NAME, sys_exit_NAME           And LTTng's syscall_entry_NAME, syscall_exit_NAME, sys_NAME, exit_syscall
//   irq_handler_entry, irq_handler_exit     name
//   softirq_entry, softirq_exit             vec; also with LTTng's prefix irq_
//   local_timer_entry, local_timer_exit     And x86's other vectors
//
// An entry becomes a begin and its exit an end, each with its fields. A record without its other half stays as it is.
#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <tuple>

#include "converter/analysis/kernel/kernel_records.h"
#include "converter/analysis/kernel/syscall_args.h"
#include "converter/base/hash.h"
#include "converter/ir/writer.h"

namespace traceconv {

class KernelSlices {
 public:
  using Sink = std::function<void(const ChunkPtr&)>;

  // `sink` gets the events of each batch, perhaps a few batches later.
  KernelSlices(const Workspace& workspace, Sink sink);

  // Takes events in time order.
  void add(const ChunkPtr& batch);
  void finish();

 private:
  // What happens to one row.
  struct Mark {
    enum class Becomes : uint8_t { kUndecided, kRecord, kBegin, kEnd };
    uint32_t row;
    uint32_t place;
    Becomes becomes;
    bool ends_earlier = false;  // The slice before it has been passed on, and its exit is missing.
    bool is_32_bit = false;
  };
  // A thread, or the hard or soft interrupts of a CPU. It is in one call at a time.
  struct Place {
    std::optional<uint64_t> entry;  // The number of the mark of the call that it is in.
    KernelRecord::Family family{};
    std::optional<uint64_t> call{};
    bool entry_is_slice = false;     // Once the entry has been passed on.
    TrackId track = TrackId::kNone;  // Of the last begin that was passed on.
    ProgramWidth width{};
  };
  struct Held {
    ChunkPtr batch;
    size_t marks = 0;
  };
  struct Pairing {
    uint64_t paired = 0;
    uint64_t unpaired = 0;
    bool has_exits = false;
  };

  void mark(const Event& event, const KernelRecord& record, uint32_t row);
  bool is_of_32_bit_program(const Event& entry, const KernelRecord& record, ProgramWidth& width);
  void give_up(Place& place, Mark& next);
  std::optional<uint32_t> place_of(const Event& event, const KernelRecord& record);
  bool is_oldest_decided() const;
  void pass_on_oldest();
  void apply(Mark mark, const Event& event, Chunk& out);
  TrackId track_for(const Event& entry, const KernelRecord& record);
  TrackId lane(ProcessId process, std::optional<int64_t> tid, const std::string& name);

  Catalog& catalog_;
  Sink sink_;
  MemoryCharge charge_;
  KernelRecords records_;
  std::deque<Held> held_;
  std::deque<Mark> marks_;
  uint64_t first_mark_ = 0;  // The number of marks_.front().
  std::vector<Place> places_;
  tsl::robin_map<int64_t, uint32_t, NumberHash> place_indexes_;  // By tid; those of CPUs are negative.
  std::array<Pairing, KernelRecord::kFamilies> pairings_{};
  IdMap<TrackId, uint8_t> has_own_slices_;
  std::map<std::tuple<ProcessId, std::optional<int64_t>, std::string>, TrackId> lanes_;
  uint32_t tracks_known_ = 1;  // The lanes below it are in lanes_.
};

// For a writer of timelines.
std::unique_ptr<Writer> with_kernel_slices(const Workspace& workspace, std::unique_ptr<Writer> writer);

}  // namespace traceconv
