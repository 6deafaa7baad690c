#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "converter/base/bytes.h"

namespace traceconv::nettrace {

// The times, both included, at which an answer holds.
struct Validity {
  int64_t first_ns = kInt64Min;
  int64_t last_ns = kInt64Max;

  bool covers(int64_t time_ns) const { return first_ns <= time_ns && time_ns <= last_ns; }
  void narrow(const Validity& other) { *this = {std::max(first_ns, other.first_ns), std::min(last_ns, other.last_ns)}; }
  // Keeps the side of a change that `time_ns` is on.
  void split(int64_t change_ns, int64_t time_ns) {
    narrow(change_ns <= time_ns ? Validity{change_ns, kInt64Max} : Validity{kInt64Min, change_ns - 1});
  }
};

// Address ranges that may be reused over time: methods, mappings or symbols. Add all, sort, then look up.
template <typename T>
class CodeRanges {
 public:
  struct Range {
    uint64_t start;
    uint64_t last;
    T value;
    int64_t loaded_ns = kInt64Min;  // If known.
    int64_t gone_ns = kInt64Max;    // If known.
    uint64_t reach = 0;             // The highest `last` of this and all earlier ranges.
  };

  void add(const Range& range) { ranges_.push_back(range); }

  void sort() {
    std::stable_sort(ranges_.begin(), ranges_.end(), [](const Range& a, const Range& b) { return a.start < b.start; });
    uint64_t reach = 0;
    for (Range& range : ranges_) range.reach = reach = std::max(reach, range.last);
  }

  // Of several, the next to go away; or else the last loaded before that time; or else the first.
  const T* find(uint64_t address, int64_t time_ns, Validity& validity) const {
    const auto rank = [time_ns](const Range& range) {
      const bool is_future = range.loaded_ns > time_ns;
      return std::tuple(range.gone_ns <= time_ns, range.gone_ns, is_future,
                        is_future ? range.loaded_ns : ~range.loaded_ns);
    };
    auto at = std::partition_point(ranges_.begin(), ranges_.end(), [&](const Range& r) { return r.start <= address; });
    const Range* best = nullptr;
    size_t candidates = 0;
    Validity unchanged;
    for (size_t steps = 0; at != ranges_.begin() && (--at)->reach >= address && steps < kMaxSteps; ++steps) {
      if (at->last < address) continue;
      ++candidates;
      unchanged.split(at->loaded_ns, time_ns);
      unchanged.split(at->gone_ns, time_ns);
      if (best == nullptr || rank(*at) <= rank(*best)) best = &*at;
    }
    if (candidates > 1) validity.narrow(unchanged);
    return best == nullptr ? nullptr : &best->value;
  }

 private:
  // Keeps a range that covers all others from making each lookup a scan.
  static constexpr size_t kMaxSteps = 4096;

  std::vector<Range> ranges_;
};

}  // namespace traceconv::nettrace
