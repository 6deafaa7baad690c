// Decides on which row, from when and for how long each sample is drawn.
#pragma once

#include <array>
#include <utility>

#include "converter/analysis/profile/weight_spread.h"
#include "converter/analysis/slices/sample_slices.h"
#include "writers/chrome_json/pages.h"
#include "writers/chrome_json/seats.h"

namespace traceconv::chrome_json_writer {

// Guesses how long a sample stands for when its weight is not a time, from the short gaps among recent ones.
class IntervalGuess {
 public:
  void add_gap(int64_t gap_ns);
  int64_t interval_ns() const { return interval_ns_; }

 private:
  std::array<int64_t, 32> gaps_ns_{};
  uint64_t count_ = 0;
  int64_t interval_ns_ = 1'000'000;
};

class SampleRows {
 public:
  SampleRows(const Workspace& workspace, Seats& seats, Pages& pages);

  // No later batch has an event before `last_ns`.
  void start_batch(int64_t last_ns) { horizon_ns_ = last_ns; }
  // Takes samples in time order.
  void add(const Event& sample);
  // From now on the track's own seat is for real slices.
  void yield_seat(TrackId track, int64_t time_ns) {
    if (!tracks_[track].has_slices) [[unlikely]]
      move_to_lanes(track, time_ns);
  }
  void finish();

 private:
  struct Closed {
    StringId name;
    int64_t start_ns, end_ns;
    int16_t end_nudge;
  };
  // The samples of one type on one track.
  struct Run {
    TrackId track;
    TypeId type;
    TypeId other_type = TypeId::kNone;  // The waiting samples of the same sampler, if it has any.
    std::optional<Seat> seat;
    bool has_own_seat = false;
    SampleSlices::Stack open;
    PagedVector<Closed> held;          // Until the parents that began with them have ended.
    std::optional<int64_t> last_ns;    // Where the latest sample is drawn.
    std::optional<int64_t> length_ns;  // Its weight, if that is a time.
  };
  struct Undrawn {
    uint64_t samples = 0;
    int64_t weight_ns = 0;

    void add(int64_t part_ns) {
      ++samples;
      weight_ns = saturating_add(weight_ns, part_ns);
    }
  };
  struct TrackState {
    PagedVector<Run*> runs;
    bool has_slices = false;
  };

  Run& run_of(const Event& sample);
  void take_seat(Run& run, int64_t time_ns);
  void leave_seat(Run& run, int64_t time_ns);
  void move_to_lanes(TrackId track, int64_t time_ns);
  void add_timed(Run& run, const Event& sample);
  int64_t follow_weight(Run& run, int64_t time_ns, int64_t length_ns);
  void add_by_weight(Run& run, const Event& sample);
  int64_t length_of_last(const Run& run);
  void set_stack(Run& run, const Event& sample, int64_t time_ns);
  void close_to(Run& run, size_t depth, int64_t time_ns, int16_t nudge = 0);

  Catalog& catalog_;
  const StringId waiting_;
  const bool wants_counts_;
  Losses& losses_;
  Seats& seats_;
  Pages& pages_;
  SampleSlices slices_;
  IdMap<TrackId, TrackState> tracks_;
  IdMap<TypeId, IntervalGuess> guesses_;
  PagedArray<Run> runs_;
  NumberMap<std::pair<int32_t, int32_t>, Run*> seated_;  // By pid and tid, which outlive an exec.
  int64_t horizon_ns_ = 0;
  WeightSpread spread_;  // Of the weights that are no times.
  int64_t weights_ns_ = 0;
  Undrawn cut_;  // For lack of room.
  Undrawn short_;
  uint64_t samples_ = 0;
  uint64_t weightless_ = 0;
};

}  // namespace traceconv::chrome_json_writer
