#pragma once

#include <span>
#include <vector>

#include "converter/ir/event.h"

namespace traceconv {

// What the pipeline counts of a chunk. A reader's worker may make it, while the rows are still in its cache.
struct ChunkSummary {
  template <typename Id>
  struct Count {
    Id id = Id::kNone;
    uint32_t count = 0;
  };

  void make(std::span<const Event> events);

  bool is_made = false;
  bool is_in_order = false;
  int64_t first_ns = kInt64Max;
  int64_t last_ns = kInt64Min;  // With the ends of complete slices.
  KindSet kinds;
  // In no order, and an id may come several times.
  std::vector<Count<TypeId>> types;    // Of the rows that are not derived.
  std::vector<Count<FrameId>> leaves;  // Of those, and of all samples.
};

}  // namespace traceconv
