#pragma once

#include <map>
#include <memory>
#include <vector>

#include "app/pipeline/stages/stage.h"
#include "converter/analysis/slices/slice_table.h"
#include "converter/base/memory_budget.h"
#include "converter/ir/chunk.h"

namespace traceconv {

// Ends a stretch of a trace at an edge, and says how the next stretch must start so that both are whole by themselves.
class Clipper final : public Stage {
 public:
  // Events must not be later than `edge_ns`. Without `next`, they are only followed.
  Clipper(int64_t edge_ns, const Workspace& workspace, Stage* next)
      : edge_ns_(edge_ns), next_(next), charge_(workspace.budget, "open slices"), open_(workspace) {}

  void add(const Event& event) override;
  void finish() override;

  // Ends the open slices at the edge. Returns what goes on there, in its first order: the rest of each slice, each
  // counter's value and each CPU's thread. These events are at the edge, and flagged as derived.
  std::shared_ptr<Chunk> cut();

  bool has_open_complete_slices() const { return !crossing_.empty(); }

 private:
  struct Kept {
    uint64_t number = 0;
    OwnedEvent event;

    size_t heap_bytes() const { return event->data_size; }
  };

  Kept keep(const Event& event) { return {++kept_, OwnedEvent(event)}; }
  void remember_latest(Kept& latest, const Event& event);
  void end_at_edge(const Event& begin);

  int64_t edge_ns_;
  Stage* next_;
  MemoryCharge charge_;  // For `crossing_`.
  uint64_t kept_ = 0;
  SliceTable<Kept> open_;
  std::vector<Kept> crossing_;
  IdMap<TrackId, Kept> counters_;
  std::map<uint16_t, Kept> switches_;  // By CPU.
};

// Keeps the events in a window of time, with the parts of slices that reach into it.
class Window final : public Stage {
 public:
  // The times count from the first event. Adds the source events that it drops to `filtered`.
  Window(int64_t start_ns, std::optional<int64_t> end_ns, const std::optional<int64_t>& origin_ns,
         const Workspace& workspace, uint64_t& filtered, Stage& next)
      : start_ns_(start_ns),
        end_ns_(end_ns),
        origin_ns_(origin_ns),
        workspace_(workspace),
        filtered_(filtered),
        next_(next) {}

  void add(const Event& event) override;
  void finish() override;

 private:
  enum class Position : uint8_t { kBefore, kInside, kAfter };

  void enter(bool ends_here);
  int64_t time_at(int64_t offset_ns) const { return saturating_add(origin_ns_.value_or(0), offset_ns); }

  int64_t start_ns_;
  std::optional<int64_t> end_ns_;
  const std::optional<int64_t>& origin_ns_;  // Set before the first add().
  Workspace workspace_;
  uint64_t& filtered_;
  Stage& next_;
  Position position_ = Position::kBefore;
  std::unique_ptr<Clipper> clipper_;
};

}  // namespace traceconv
