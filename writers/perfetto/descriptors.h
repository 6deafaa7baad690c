// Gives processes and tracks their uuids and numbers, and describes each when it is first used.
#pragma once

#include <tsl/robin_map.h>

#include <utility>

#include "converter/base/hash.h"
#include "writers/common/small_ids.h"
#include "writers/perfetto/packets.h"
#include "writers/perfetto/page.h"

namespace traceconv::perfetto_writer {

struct Seat {
  uint64_t uuid = 0;
  uint64_t thread_uuid = 0;  // Its own, or that of the thread that it belongs to, or 0.
  int32_t pid = 0;
  int32_t tid = 0;

  bool is_thread() const { return uuid == thread_uuid; }
};

class Descriptors {
 public:
  Descriptors(const Workspace& workspace, PageSink& sink);

  // Descriptors carry this time, which tells two lifetimes of one number apart.
  void set_time(int64_t time_ns) { time_ns_ = time_ns; }

  Seat seat(TrackId track) {
    const Seat known = seats_[track];
    return known.uuid != 0 ? known : add_seat(track);
  }
  // For what only a thread can have, such as samples: any other track gets a thread that stands in for it.
  Seat thread_seat(TrackId track);
  // As in its descriptor. Valid until the next call.
  std::string_view thread_name(TrackId thread);
  // Scheduling names a thread by its tid alone.
  void stop_sharing_tids() { ids_.stop_sharing_tids(); }
  // Lane 0 is the track itself.
  uint64_t lane_uuid(TrackId track, uint32_t lane);
  // 0 for ProcessId::kNone.
  uint64_t process_uuid(ProcessId process);
  int32_t pid(ProcessId process);
  // A new track for slices.
  uint64_t add_track(uint64_t parent_uuid, std::string_view name);

 private:
  template <typename Fill>
  uint64_t describe(uint64_t parent_uuid, Fill fill);
  std::optional<int64_t> rank_of(std::string_view attributes);
  Seat add_seat(TrackId id);
  uint64_t add_lane(uint64_t parent_uuid, std::string_view name);
  Seat add_thread(const Track& track, int32_t tid, std::string_view name);
  Seat add_idle_thread();
  uint64_t owning_thread(const Track& track);
  uint64_t add_counter(uint64_t parent_uuid, const Track& track);

  const Catalog& catalog_;
  Losses& losses_;
  PageSink& sink_;
  SmallIds ids_;
  MemoryCharge charge_;
  int64_t time_ns_ = 0;
  uint64_t next_uuid_ = 1;
  IdMap<TrackId, Seat> seats_;
  IdMap<ProcessId, uint64_t> process_uuids_;
  tsl::robin_map<TrackId, Seat, NumberHash> stand_ins_;
  tsl::robin_map<uint64_t, uint64_t, NumberHash> lanes_;
  PagedMap<std::pair<ProcessId, int64_t>, TrackId> threads_;  // Filled when a track first belongs to a thread.
  Seat idle_;
  bool has_root_ = false;
  std::string name_;
};

}  // namespace traceconv::perfetto_writer
