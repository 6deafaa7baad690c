#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace traceconv {

// For what is held a microsecond at a time. Going to sleep and being woken costs far more than that, so it tries for
// a while first.
class SpinMutex {
 public:
  void lock() {
    if (is_held_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      lock_slowly();
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

 private:
  [[gnu::noinline]] void lock_slowly() {
    constexpr unsigned kTries = 400;
    constexpr std::chrono::microseconds kNap(20);
    for (unsigned tries = 0;
         is_held_.load(std::memory_order_relaxed) || is_held_.exchange(true, std::memory_order_acquire); ++tries)
      tries < kTries ? relax() : std::this_thread::sleep_for(kNap);
  }

  static void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
  }

  std::atomic<bool> is_held_ = false;
};

}  // namespace traceconv
