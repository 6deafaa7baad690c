#pragma once

namespace traceconv::cli {

// Sets up signals and the allocator for the whole process. Call it before any other thread starts.
void set_up_process();

// For one conversion, whose buffers pass from worker to worker: a heap for each would keep megabytes that are free.
// Call it before the workers start.
void share_heaps();

// The first SIGINT then only calls `notify`, on another thread. Ctrl-C goes to every program of a pipeline, and a
// recorder answers it by writing the rest of its trace.
void outlast_first_interrupt(void (*notify)());

// While one exists, SIGINT, SIGTERM and SIGHUP wait, so that something outside the process can be put back. Its owner
// polls is_signalled() and winds up soon; the destructor then lets the signal end the process. One at a time.
class SignalDelay {
 public:
  SignalDelay();
  SignalDelay(const SignalDelay&) = delete;
  SignalDelay& operator=(const SignalDelay&) = delete;
  ~SignalDelay();

  static bool is_signalled();
};

}  // namespace traceconv::cli
