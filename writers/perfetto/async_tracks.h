// Puts async operations on tracks. A track is used again for the next operation of the same name and process.
#pragma once

#include "converter/base/string_index.h"
#include "converter/ir/open_slices.h"
#include "writers/perfetto/descriptors.h"

namespace traceconv::perfetto_writer {

class AsyncTracks {
 public:
  AsyncTracks(const Workspace& workspace, Descriptors& descriptors, PageSink& sink)
      : workspace_(workspace), descriptors_(descriptors), sink_(sink), charge_(workspace.budget, "async slices") {}

  // Takes async events in time order.
  void add(const Event& event);
  void finish();

 private:
  struct Operation {
    uint64_t uuid = 0;
    uint32_t pool = 0;
    uint32_t generation = 0;
    OpenSlices<uint64_t> open;  // A serial number for each.
  };

  Operation start(const Event& event);
  void release(const Operation& operation);
  void end(const Event& event);

  Workspace workspace_;
  Descriptors& descriptors_;
  PageSink& sink_;
  MemoryCharge charge_;
  tsl::robin_map<uint64_t, Operation, NumberHash> operations_;  // By key.
  size_t open_slices_ = 0;
  uint64_t serial_ = 0;
  uint64_t stray_ends_ = 0;

  StringIndex pool_keys_;
  std::vector<std::vector<uint64_t>> idle_tracks_;  // By index in pool_keys_.
  uint32_t generation_ = 0;                         // Of the pools.
  Buffer key_;
};

}  // namespace traceconv::perfetto_writer
