#pragma once

#include <map>
#include <memory>
#include <vector>

#include "converter/analysis/slices/slice_table.h"
#include "converter/base/memory_budget.h"
#include "converter/ir/chunk.h"

namespace traceconv {

// Ends a stretch of a trace at an edge, and says how the next stretch must start so that both are whole by themselves.
class Clipper {
 public:
  // All these events are at the edge, and flagged as derived.
  struct Cut {
    ChunkPtr ends;     // Of the open slices.
    ChunkPtr carried;  // In their first order: the rest of each slice, each counter's value and each CPU's thread.
  };

  Clipper(int64_t edge_ns, const Workspace& workspace)
      : edge_ns_(edge_ns), charge_(workspace.budget, "open slices"), open_(workspace) {}

  // Takes the events up to the edge, in time order. Returns each as the stretch is to have it.
  Event follow(const Event& event);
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

  int64_t edge_ns_;
  MemoryCharge charge_;  // For `crossing_`.
  uint64_t kept_ = 0;
  SliceTable<Kept> open_;
  std::vector<Kept> crossing_;
  IdMap<TrackId, Kept> counters_;
  std::map<uint16_t, Kept> switches_;  // By CPU.
};

}  // namespace traceconv
