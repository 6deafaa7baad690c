#pragma once

#include <map>
#include <memory>
#include <vector>

#include "converter/analysis/kernel/kernel_records.h"
#include "converter/analysis/slices/slice_table.h"
#include "converter/base/memory_budget.h"
#include "converter/ir/chunk.h"

namespace traceconv {

// Ends a stretch of a trace at an edge, and says how the next stretch must start so that both are whole by themselves.
class Clipper {
 public:
  // All these events are at the edge, and flagged as derived. Pieces of slices have ClipMarks.
  struct Cut {
    ChunkPtr ends;  // Of the open slices.
    ChunkPtr
        carried;     // In their first order: the rest of each slice and call, each counter's value, each CPU's thread.
    ChunkPtr waits;  // For each thread that is off the CPU, a switch that starts the rest of its wait.
  };

  // The switch that ends the stretch's part of one of `waits`. It is due only if the thread is seen to run again, as a
  // wait without an end is not counted in the whole trace either.
  static Event end_of_wait(Event wait);
  // Repeats the entry of a system call or an interrupt that is still going on at that time.
  static void add_call_at(int64_t time_ns, const Event& entry, Chunk& to);

  Clipper(int64_t edge_ns, const Workspace& workspace)
      : edge_ns_(edge_ns),
        catalog_(workspace.catalog),
        charge_(workspace.budget, "open slices"),
        open_(workspace),
        kernel_records_(workspace.catalog) {}

  // Takes the events up to the edge, in time order. Returns each as the stretch is to have it, until the next call.
  const Event& follow(const Event& event);
  // Likewise, but adds the result to `out`. With `borrows`, an event that stays as it is keeps its data.
  void follow(const Event& event, Chunk& out, bool borrows = false) {
    const Event& kept = follow(event);
    if (borrows && &kept == &event) return out.events.push_back(event);
    out.add(kept, data_of(kept));
    if (&kept != &event) put_outer_first(out.events);
  }
  Cut cut();

  bool has_open_complete_slices() const { return !crossing_.empty(); }

 private:
  struct Kept {
    uint64_t number = 0;
    OwnedEvent event;

    size_t heap_bytes() const { return event->data_size; }
  };

  Kept keep(const Event& event) { return {++kept_, OwnedEvent(event)}; }
  void remember_latest(Kept& latest, const Event& event);
  static void put_outer_first(std::span<Event> events);
  const Event& clip(const Event& complete);
  void follow_kernel_record(const Event& event);
  void follow_switch(const Event& event);
  void carry(const Event& event, Chunk& to) const;
  ChunkPtr waits();

  int64_t edge_ns_;
  const Catalog& catalog_;
  MemoryCharge charge_;  // For `crossing_` and `calls_`.
  uint64_t kept_ = 0;
  SliceTable<Kept> open_;
  std::vector<Kept> crossing_;
  IdMap<TrackId, Kept> counters_;
  std::map<uint16_t, Kept> switches_;  // By CPU.
  IdMap<TrackId, Kept> waiting_;       // The switch at which each thread left. Its number is 0 while it runs.
  KernelRecords kernel_records_;
  // The entries that await their exits, by tid or CPU, and family. The number of any other is 0.
  tsl::robin_map<uint64_t, Kept, NumberHash> calls_;
  Chunk clipped_;
};

}  // namespace traceconv
