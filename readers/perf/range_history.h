// What was at each address at each moment.
#pragma once

#include <cstddef>
#include <cstdint>

#include "converter/base/paged/memory.h"
#include "converter/ir/ids.h"
#include "readers/perf/task_log.h"

namespace traceconv::perf {

struct Region {
  MappingId mapping = MappingId::kNone;
  SymbolId symbol = SymbolId::kNone;
  MappingId shared = MappingId::kNone;  // The first mapping of the same code, if the frames are to be its.
};

// From `from` to before `to`.
struct Interval {
  uint64_t from = 0;
  uint64_t to = UINT64_MAX;

  bool holds(uint64_t value) const { return value - from < to - from; }
  void narrow(Interval other) { *this = {std::max(from, other.from), std::min(to, other.to)}; }
};

// Filled in once, then safe on any thread. A lookup takes logarithmic time however often addresses were reused.
class RangeHistory {
 public:
  struct Change {
    Moment moment;
    Interval addresses;
    Region region;
  };
  struct Found {
    Region region;       // Empty if nothing was there.
    Interval addresses;  // The answer is the same for these addresses
    Interval moments;    // at these moments.
  };

  RangeHistory() = default;
  // `changes` are in order of moment. Each replaces what it overlaps.
  explicit RangeHistory(PagedVector<Change> changes);

  // As if there were only the first `count` changes.
  Found find(uint64_t address, Moment moment, size_t count = SIZE_MAX) const;
  const PagedVector<Change>& changes() const { return changes_; }
  bool empty() const { return changes_.empty(); }
  size_t memory() const;

 private:
  template <typename Visit>
  void for_each_node(Interval addresses, Visit visit) const;

  // A segment tree. The leaves are the stretches between `edges_`; node n lists, in order, the changes that cover all
  // of its leaves: entries_[starts_[n]] to before entries_[starts_[n + 1]].
  PagedVector<Change> changes_;
  PagedVector<uint64_t> edges_;
  PagedVector<size_t> starts_;
  PagedVector<uint32_t> entries_;
};

}  // namespace traceconv::perf
