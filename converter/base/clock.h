#pragma once

#include <cstdint>
#include <ctime>

namespace traceconv {

// For timeouts and progress. Nothing that is written may depend on it.
inline int64_t monotonic_ns() {
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}
inline int64_t monotonic_ms() { return monotonic_ns() / 1'000'000; }

}  // namespace traceconv
