// Puts async operations on tracks. A track is used again for the next operation of the same name and process.
#pragma once

#include <variant>

#include "converter/analysis/slices/async_lanes.h"
#include "converter/base/string_index.h"
#include "writers/perfetto/descriptors.h"

namespace traceconv::perfetto_writer {

class AsyncTracks {
 public:
  AsyncTracks(const Workspace& workspace, Descriptors& descriptors, PageSink& sink);

  // Takes async events in time order.
  void add(const Event& event);
  void finish();

 private:
  struct Lease {
    uint64_t uuid = 0;
    uint32_t pool = 0;
    uint32_t generation = 0;

    bool operator==(const Lease& other) const { return uuid == other.uuid; }
  };
  struct IdleTrack {
    uint64_t uuid;
    int64_t since_ns;
  };
  using Lanes = AsyncLanes<AsyncTracks, Lease, std::monostate>;
  friend Lanes;

  Lease open_lane(const Event& event, bool is_extra);
  void close_lane(const Lease& track, int64_t time_ns);
  static std::monostate note_of(const Event& /*begin*/) { return {}; }
  void on_start(const Event& event, const Lease& track);
  void on_end(const Event& end, const Lease& track, std::monostate note, bool is_innermost);

  Workspace workspace_;
  Descriptors& descriptors_;
  PageSink& sink_;
  Lanes lanes_;
  uint64_t stray_ends_ = 0;

  StringIndex pool_keys_;
  std::vector<std::vector<IdleTrack>> idle_tracks_;  // By index in pool_keys_.
  uint32_t generation_ = 0;                          // Of the pools.
  Buffer key_;
};

}  // namespace traceconv::perfetto_writer
