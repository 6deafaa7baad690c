#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace traceconv::perfetto::cut {

// The times at which parts start and end. Span 0 lies before the first, and span N + 1 is part N.
struct Edges {
  size_t parts() const { return ns.size() - 1; }
  size_t span_of(int64_t time_ns) const {
    if (time_ns < ns.front()) return 0;
    return time_ns >= ns.back() ? ns.size() : std::ranges::upper_bound(ns, time_ns) - ns.begin();
  }

  std::vector<int64_t> ns;
};

// An item, by its id.
struct Timed {
  int64_t time_ns = 0;
  uint64_t id = 0;

  auto operator<=>(const Timed&) const = default;  // NOLINT(modernize-use-nullptr): it compares with 0.
};

}  // namespace traceconv::perfetto::cut
