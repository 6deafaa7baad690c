#pragma once

#include <memory>
#include <vector>

#include "converter/ir/chunk.h"

namespace traceconv {

// Tracers that write a slice as it ends list a child before its parent. For writers that stream, this makes the
// complete slices of one track and start trade places, so that the longer comes first.
class ParentsFirst {
 public:
  // The events to write now, or null. Slices at the batch's last time wait for the next, which may have their parent.
  ChunkPtr add(const ChunkPtr& batch);
  // Those that still wait, or null.
  ChunkPtr finish();

 private:
  void order(std::vector<Event>& events);

  ChunkPtr held_;
  std::vector<Event*> places_;
  std::vector<Event> slices_;
};

}  // namespace traceconv
