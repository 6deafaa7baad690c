#pragma once

#include <cstdint>

namespace traceconv {

// One slice or one wait, of several that are added up.
struct Instance {
  int64_t duration_ns = -1;
  int64_t start_ns = 0;

  // Of equals, the earlier.
  bool outlasts(const Instance& other) const {
    return duration_ns > other.duration_ns || (duration_ns == other.duration_ns && start_ns < other.start_ns);
  }
};

}  // namespace traceconv
