#pragma once

#include <map>
#include <string>

#include "app/pipeline/report.h"
#include "converter/ir/catalog.h"
#include "converter/ir/chunk.h"
#include "converter/ir/frame_counts.h"

namespace traceconv {

struct TimeSpan {
  int64_t first_ns = kInt64Max;
  int64_t last_ns = kInt64Min;

  bool empty() const { return first_ns > last_ns; }
  bool overlaps(const TimeSpan& other) const { return first_ns <= other.last_ns && other.first_ns <= last_ns; }
  void include(const TimeSpan& other) {
    first_ns = std::min(first_ns, other.first_ns);
    last_ns = std::max(last_ns, other.last_ns);
  }
  TimeSpan shifted(int64_t offset_ns) const {
    return empty() ? *this : TimeSpan{saturating_add(first_ns, offset_ns), saturating_add(last_ns, offset_ns)};
  }
};

// Counts what the readers deliver, for the report.
class Tally {
 public:
  Tally(MemoryBudget& budget, bool count_frames)
      : count_frames_(count_frames), charge_(budget, "distinct code addresses") {}

  // Returns the span of the chunk's events, with the ends of its complete slices.
  TimeSpan add(Chunk& chunk);
  void add_without_row(std::string_view source_name, uint64_t events);

  uint64_t rows() const { return rows_; }
  const FrameCounts& leaves() const { return leaves_; }
  void forget_leaves() { leaves_ = {}; }

  // Sets the report's counts. Frames must have their names by now.
  void fill(const Catalog& catalog, Report& report) const;

 private:
  void add_frames(const Chunk& chunk);

  bool count_frames_;
  uint64_t rows_ = 0;
  IdMap<TypeId, uint64_t> by_type_;
  std::map<std::string, uint64_t, std::less<>> without_row_;
  FrameCounts leaves_;
  FrameCounts frames_;
  MemoryCharge charge_;
};

}  // namespace traceconv
