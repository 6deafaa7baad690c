#include "app/cli/process_setup.h"

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <mutex>

#include "converter/base/os/address_space.h"
#include "converter/base/os/output_file.h"

namespace traceconv::cli {
namespace {

sigset_t ending_signals;
std::atomic<bool> has_ending_signal = false;
std::atomic<void (*)()> on_first_interrupt = nullptr;
std::mutex signal_delay;

// Removes the temporary files and then dies of the signal, so that the parent sees why we ended.
void* await_ending_signal(void* /*unused*/) {
  int signal = 0;
  while (true) {
    if (::sigwait(&ending_signals, &signal) != 0) continue;
    void (*const notify)() = on_first_interrupt.exchange(nullptr);
    if (signal != SIGINT || notify == nullptr) break;
    notify();
  }
  has_ending_signal = true;
  signal_delay.lock();
  abandon_outputs();
  ::pthread_sigmask(SIG_UNBLOCK, &ending_signals, nullptr);
  static_cast<void>(::raise(signal));
  ::_exit(128 + signal);  // A container's first process is not killed by the default action.
}

void handle_ending_signals() {
  ::sigemptyset(&ending_signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction inherited {};
    if (::sigaction(signal, nullptr, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
      ::sigaddset(&ending_signals, signal);
  }
  ::pthread_sigmask(SIG_BLOCK, &ending_signals, nullptr);
  pthread_t thread{};
  if (::pthread_create(&thread, nullptr, await_ending_signal, nullptr) == 0) {
    ::pthread_detach(thread);
  } else {
    ::pthread_sigmask(SIG_UNBLOCK, &ending_signals, nullptr);
  }
}

// If one of them were closed, an output would take its number and receive our messages.
void reserve_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(descriptor, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
}

}  // namespace

void set_up_process() {
  reserve_standard_descriptors();
  // A closed pipe and a file size limit then fail the write, and get a message and exit code 4.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  // If our parent left it ignored, a plugin's exit code would be lost.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  handle_ending_signals();
#ifdef __GLIBC__
  // Buffers of up to a few megabytes come and go all the time. Giving each back to the kernel costs a fault a page.
  ::mallopt(M_MMAP_THRESHOLD, 2 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 8 << 20);
  // Each further arena reserves 64 MiB.
  if (const std::optional<uint64_t> limit = address_space_limit())
    ::mallopt(M_ARENA_MAX, static_cast<int>(std::min<uint64_t>(1 + (*limit >> 30), 1024)));
#endif
}

void share_heaps() {
#ifdef __GLIBC__
  if (!address_space_limit()) ::mallopt(M_ARENA_MAX, 4);
#endif
}

void outlast_first_interrupt(void (*notify)()) { on_first_interrupt = notify; }

SignalDelay::SignalDelay() { signal_delay.lock(); }

SignalDelay::~SignalDelay() {
  signal_delay.unlock();
  while (has_ending_signal) ::pause();
}

bool SignalDelay::is_signalled() { return has_ending_signal; }

}  // namespace traceconv::cli
