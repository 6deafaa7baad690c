#pragma once

#include <algorithm>
#include <functional>
#include <optional>

#include "app/pipeline/stages/clipper.h"
#include "app/pipeline/stages/stage.h"

namespace traceconv {

// Keeps the events in a window of time, with the parts of slices and waits that reach into it.
class Window final : public Filter {
 public:
  // A flag of the events that pass wherever they are, and unclipped.
  static constexpr uint8_t kKeepWhole = 0x40;

  struct Edges {
    int64_t start_ns = kInt64Min;
    int64_t end_ns = kInt64Max;  // Exclusive, unless it is the last time that there is.
  };

  // Asks for the edges when the first event comes. Adds the source events that it drops to `filtered`.
  Window(std::function<Edges()> edges, const Workspace& workspace, uint64_t& filtered, Stage& next)
      : Filter(next), ask_for_edges_(std::move(edges)), workspace_(workspace), filtered_(filtered) {}

  // The trace has an event at this time, although it may not get here.
  void trace_reaches(int64_t time_ns) { reached_ns_ = std::max(reached_ns_, time_ns); }
  std::string why_empty(const Report& counts) const override;

 private:
  enum class Position : uint8_t { kBefore, kInside, kAfter };

  void filter(std::span<const Event> events, Chunk& out) override;
  void flush(Chunk& out) override;
  void enter(bool ends_here, Chunk& out);
  void leave(Chunk& out);
  void end_wait(TrackId thread, Chunk& out);

  std::function<Edges()> ask_for_edges_;
  Edges edges_;
  int64_t reached_ns_ = kInt64Min;
  Workspace workspace_;
  uint64_t& filtered_;
  Position position_ = Position::kBefore;
  std::optional<Clipper> clipper_;
  ChunkPtr waits_;                        // At the window's end.
  IdMap<TrackId, const Event*> waiting_;  // Those of them that have not been seen to end.
};

}  // namespace traceconv
