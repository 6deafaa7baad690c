// Gives each track, and each lane beside it, a pid and a tid, and remembers what to call them.
#pragma once

#include <string>
#include <utility>

#include "converter/base/paged/number_map.h"
#include "writers/chrome_json/pages.h"
#include "writers/common/small_ids.h"

namespace traceconv::chrome_json_writer {

class Seats {
 public:
  struct NamedProcess {
    int32_t pid;
    ProcessId process;  // kNone for one that we made up.
    PagedString name;   // May be empty.
  };
  struct NamedThread {
    Seat seat;
    TrackId track;  // kNone for a lane that we made up.
    PagedString name;
  };

  explicit Seats(const Workspace& workspace);

  Seat of(TrackId track) {
    const std::optional<Seat>& known = seats_[track];
    return known ? *known : assign(track);
  }
  // A lane of a SliceFolder; 0 is the track's own seat.
  Seat of(TrackId track, uint32_t lane) { return lane == 0 ? of(track) : overflow(track, lane); }
  // A new row in the track's process, named after the track and `purpose`.
  Seat add_lane(TrackId track, std::string_view purpose);
  // A new process.
  Seat add_process(std::string_view name);

  // A name for a track that may have none: "worker", or "thread 12".
  std::string label(TrackId track) const;

  // By first use.
  const PagedArray<NamedProcess>& processes() const { return processes_; }
  const PagedArray<NamedThread>& threads() const { return threads_; }

 private:
  Seat assign(TrackId track);
  int32_t assign_process(ProcessId process);
  Seat overflow(TrackId track, uint32_t lane);
  Seat add_thread(Seat seat, TrackId track, std::string_view name);

  const Catalog& catalog_;
  SmallIds ids_;
  IdMap<TrackId, std::optional<Seat>> seats_;
  IdMap<ProcessId, std::optional<int32_t>> pids_;
  PagedMap<std::pair<TrackId, uint32_t>, Seat> overflows_;
  NumberMap<int32_t, int32_t> main_tids_;  // By pid: which of 0 and the pid came first as a tid.
  PagedArray<NamedProcess> processes_;
  PagedArray<NamedThread> threads_;
};

}  // namespace traceconv::chrome_json_writer
