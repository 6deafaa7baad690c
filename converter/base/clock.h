#pragma once

#include <cstdint>
#include <ctime>

namespace traceconv {

// For timeouts, progress and statistics. Nothing that is written may depend on it.
inline int64_t clock_ns(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}
inline int64_t thread_cpu_ns() { return clock_ns(CLOCK_THREAD_CPUTIME_ID); }
inline int64_t monotonic_ns() { return clock_ns(CLOCK_MONOTONIC); }
inline int64_t monotonic_ms() { return monotonic_ns() / 1'000'000; }

}  // namespace traceconv
