// Viewers read `ts` and `dur` as doubles and add them. This keeps slices nested through that.
#pragma once

#include <vector>

#include "converter/ir/workspace.h"
#include "writers/chrome_json/pages.h"

namespace traceconv::chrome_json_writer {

// Multiples of this are exact both in a double of microseconds and in three decimals.
constexpr int64_t kExactNs = 125;
// From here on, times are taken to count from 1970.
constexpr int64_t kEpochNs = (int64_t{1} << 49) * 1000;

inline int64_t round_down(int64_t time_ns, int64_t step_ns) {
  return saturating_sub(time_ns, (time_ns % step_ns + step_ns) % step_ns);
}

// The time to write as `ts` 0: whole seconds if the trace starts below zero or too high for a double, and else 0.
int64_t time_base_ns(std::span<const Event> first_events);

// Where the edges of two slices tie, a rounded sum can put them in the wrong order. The slice that is written second
// then gives way, by so little that its times round to the same nanoseconds.
class EdgeTies {
 public:
  explicit EdgeTies(MemoryBudget& budget) : charge_(budget, "edges of slices") {}

  // Takes begins and complete events in time order, before the folder does.
  void add_start(const Event& event) {
    TrackState& track = tracks_[event.track];
    const bool is_begin = event.kind == Kind::kBegin;
    track.is_inexact |= event.time_ns % kExactNs != 0 || (!is_begin && event.value % kExactNs != 0);
    if (std::exchange(track.last_start_ns, event.time_ns) == event.time_ns) track.shared_start_ns = event.time_ns;
    if (is_begin) add_begin(track, event.time_ns);
  }
  // Takes each begin as it ends. One that waits for others of its start is written after the slices that follow it, so
  // its end is settled now.
  void add_end(const Event& begin, uint32_t lane, int64_t end_ns, int64_t base_ns);
  // Sets the nudges of an X or a B, given in the folder's order.
  void place(const Event& event, uint32_t lane, int64_t end_ns, int64_t base_ns, Line& line);

 private:
  struct Written {
    int64_t start_ns, end_ns;
    int16_t start_nudge, end_nudge;
    bool waits = false;  // It stands in for a slice that is not written yet.
  };
  struct TrackState {
    std::vector<int64_t> open_starts_ns;  // Of the begins that are not written yet, ascending.
    // For each lane, by start: the slices that one to come may touch.
    std::vector<std::vector<Written>> lanes;
    std::vector<Written> waiting;  // Those of them whose ends have a nudge, the next to be written last.
    int64_t last_start_ns = kInt64Min;
    int64_t shared_start_ns = kInt64Min;  // The latest at which several slices began.
    bool is_inexact = false;
  };

  void add_begin(TrackState& track, int64_t time_ns);
  static void take_children(const TrackState& track, std::vector<Written>& written, Written& slice, int64_t base_ns);
  template <typename T>
  void push(std::vector<T>& to, const T& item);

  MemoryCharge charge_;
  IdMap<TrackId, TrackState> tracks_;
};

}  // namespace traceconv::chrome_json_writer
