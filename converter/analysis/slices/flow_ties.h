// Viewers take the points of a flow that share a nanosecond in the order of the file. SliceFolder writes each track's
// events of one time together, and when it can, so such points and their companions wait here for one another.
#pragma once

#include <cstdint>
#include <list>
#include <vector>

#include "converter/analysis/slices/folded_slice.h"
#include "converter/base/memory_budget.h"
#include "converter/ir/chunk.h"

namespace traceconv {

class FlowTies {
 public:
  class Tie;

  FlowTies(MemoryBudget& budget, FoldedSliceSink& sink) : sink_(sink), charge_(budget, "open slices") {}

  // Takes the events of one moment, in any order. `arrival` tells their order in the input.
  void note(const Event& event, int32_t arrival);
  // Null unless a flow has several points among the events that were noted.
  Tie* end_moment();
  static bool involves(const Tie& tie, TrackId track);

  // Takes the moment's slices on an involved track, in the order of writing, and then end_track().
  void hold(Tie& tie, const FoldedSlice& slice, int32_t arrival);
  // After the last track, all go to the sink, and the tie is gone.
  void end_track(Tie& tie);

  // The points that had to come out before an earlier one of their flow.
  uint64_t swapped() const { return swapped_; }

 private:
  struct Point {
    uint64_t key;
    int32_t arrival;
    TrackId track;
  };
  struct Item {
    FoldedSlice slice;
    OwnedEvent event, end;
    size_t first_of_track;
    size_t written_as = 0;  // Counts from 1.
  };

  void write(Tie& tie);

  FoldedSliceSink& sink_;
  MemoryCharge charge_;
  std::vector<Point> points_;
  std::list<Tie> ties_;
  uint64_t swapped_ = 0;
};

class FlowTies::Tie {
  friend class FlowTies;

  std::list<Tie>::iterator place_;
  std::vector<Point> points_;    // By key, then arrival.
  std::vector<TrackId> tracks_;  // Sorted.
  size_t tracks_ended_ = 0;
  std::vector<Item> items_;  // Track after track.
  size_t first_of_track_ = 0;
  std::vector<std::pair<int32_t, size_t>> item_by_arrival_;
  int64_t memory_ = 0;
};

}  // namespace traceconv
