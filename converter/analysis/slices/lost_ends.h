#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "converter/analysis/slices/open_slices.h"
#include "converter/base/block_store.h"
#include "converter/ir/chunk.h"
#include "converter/ir/workspace.h"

namespace traceconv {

// Tells deep recursion from begins that pile up because their ends were lost, as to exceptions. Taken for parents,
// those would make every later stack deeper, and a profile would grow with the square of the trace.
//
// Only the future shows which it is. So while more than kMaxUnended slices are open on a track, batches wait on disk.
// If that lasts to the end of the trace, each begin beyond so many gets kFollowsLostEnds.
class LostEnds {
 public:
  static constexpr size_t kMaxUnended = 256;
  // A flag of a begin: neither it nor those that are open around it will ever end.
  static constexpr uint8_t kFollowsLostEnds = 0x40;

  using Sink = std::function<void(const ChunkPtr&)>;

  // The sink gets the same batches, in order.
  LostEnds(const Workspace& workspace, Sink sink);

  void add(const ChunkPtr& batch);
  void finish();

 private:
  struct Begin {
    uint64_t number : 63;
    uint64_t is_stray : 1;  // It has outlasted its parent, so SelfTime leaves it out of stacks anyway.
  };
  struct Lane {
    OpenSlices<Begin> open;
    size_t depth = 0;  // Without the strays.
  };

  void follow(const Event& event);
  void hold(const Chunk& batch);
  void release(const std::vector<uint64_t>& flagged);

  const Catalog& catalog_;
  const std::string temp_dir_;
  Sink sink_;
  MemoryCharge charge_;
  IdMap<TrackId, Lane> lanes_;
  size_t deep_lanes_ = 0;
  uint64_t begins_ = 0;
  uint64_t begins_passed_ = 0;
  std::optional<BlockStore> held_;
  Buffer block_;
};

}  // namespace traceconv
