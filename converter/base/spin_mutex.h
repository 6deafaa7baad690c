#pragma once

#include <mutex>

namespace traceconv {

// For what is held a microsecond at a time. Going to sleep and being woken costs far more than that, so it tries for
// a while first.
class SpinMutex {
 public:
  void lock() {
    constexpr int kTries = 100;
    for (int tries = 0; tries < kTries; ++tries) {
      if (mutex_.try_lock()) return;
      for (int pauses = 0; pauses < 4; ++pauses) relax();
    }
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  static void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
  }

  std::mutex mutex_;
};

}  // namespace traceconv
