// Puts async operations on tracks. A track is used again for the next operation of the same name and process.
#pragma once

#include <memory>

#include "converter/analysis/slices/slice_table.h"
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
  };
  struct IdleTrack {
    uint64_t uuid;
    int64_t since_ns;
  };
  // The begin of an inner slice waits for its end: if an outer one ends first, it needs another track.
  struct Slice {
    uint64_t serial = 0;
    Lease home;  // The track of its operation.
    Lease track;
    std::unique_ptr<OwnedEvent> waiting_begin{};
  };
  using Operation = std::span<SliceTable<Slice>::Entry>;  // Its open slices.

  Lease lease(const Event& event);
  void release(const Lease& track, int64_t time_ns);
  void write_begin(Slice& slice);
  void write_begins_at(Operation operation, int64_t time_ns);
  bool move_inner_slices(Operation operation, const Slice& ended);
  void write_all_begins();
  void end(const Event& event);

  Workspace workspace_;
  Descriptors& descriptors_;
  PageSink& sink_;
  SliceTable<Slice> open_;
  size_t waiting_bytes_ = 0;
  uint64_t serial_ = 0;
  uint64_t stray_ends_ = 0;

  StringIndex pool_keys_;
  std::vector<std::vector<IdleTrack>> idle_tracks_;  // By index in pool_keys_.
  uint32_t generation_ = 0;                          // Of the pools.
  Buffer key_;
};

}  // namespace traceconv::perfetto_writer
