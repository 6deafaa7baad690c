#pragma once

#include <optional>

#include "app/pipeline/stages/clipper.h"
#include "app/pipeline/stages/stage.h"

namespace traceconv {

// Keeps the events in a window of time, with the parts of slices and waits that reach into it.
class Window final : public Filter {
 public:
  // The times count from the first event. Adds the source events that it drops to `filtered`.
  Window(int64_t start_ns, std::optional<int64_t> end_ns, const std::optional<int64_t>& origin_ns,
         const Workspace& workspace, uint64_t& filtered, Stage& next)
      : Filter(next),
        start_ns_(start_ns),
        end_ns_(end_ns),
        origin_ns_(origin_ns),
        workspace_(workspace),
        filtered_(filtered) {}

 private:
  enum class Position : uint8_t { kBefore, kInside, kAfter };

  void filter(std::span<const Event> events, Chunk& out) override;
  void flush(Chunk& out) override;
  void enter(bool ends_here, Chunk& out);
  void leave(Chunk& out);
  void end_wait(TrackId thread, Chunk& out);
  int64_t time_at(int64_t offset_ns) const { return saturating_add(origin_ns_.value_or(0), offset_ns); }

  int64_t start_ns_;
  std::optional<int64_t> end_ns_;
  const std::optional<int64_t>& origin_ns_;  // Set before the first add().
  Workspace workspace_;
  uint64_t& filtered_;
  Position position_ = Position::kBefore;
  std::optional<Clipper> clipper_;
  ChunkPtr waits_;                        // At the window's end.
  IdMap<TrackId, const Event*> waiting_;  // Those of them that have not been seen to end.
};

}  // namespace traceconv
