// Turns context switches and wakeups into what ran on each CPU, and what state each thread was in.
#pragma once

#include <string_view>
#include <vector>

#include "converter/ir/catalog.h"
#include "converter/ir/event.h"

namespace traceconv {

std::string_view thread_state_name(ThreadState state);  // "Sleeping"

// On each CPU and thread, slices follow one another and never overlap.
class Schedule {
 public:
  // `cause` is the switch or wakeup. It is handed to exactly one call, which is to show its fields and stack.
  class Sink {
   public:
    virtual ~Sink() = default;
    // `before` leaves the CPU and `after` enters it. Either is kNone if it is unknown or idle.
    virtual void on_cpu(uint16_t cpu, int64_t time_ns, TrackId before, TrackId after, const Event* cause) = 0;
    // A state is empty before the first is known, and after finish().
    virtual void on_state(TrackId thread, int64_t time_ns, std::string_view before, std::string_view after,
                          const Event* cause) = 0;
    // A cause that begins no slice, such as the wakeup of a running thread.
    virtual void on_mark(TrackId thread, const Event& cause) = 0;
  };

  Schedule(const Catalog& catalog, Sink& sink) : catalog_(catalog), sink_(sink) {}

  // Takes each kSwitch and kWakeup, in time order. A switch without a CPU counts as one of CPU 0.
  void add(const Event& event);
  // Ends every slice.
  void finish(int64_t time_ns);

 private:
  struct Thread {
    std::string_view state;
    bool is_listed = false;
  };

  void add_switch(const Event& event);
  void add_wakeup(const Event& event);
  void set_state(TrackId thread, int64_t time_ns, std::string_view state, const Event* cause);
  TrackId unless_idle(TrackId thread) const { return catalog_[thread].is_idle ? TrackId::kNone : thread; }

  const Catalog& catalog_;
  Sink& sink_;
  std::vector<TrackId> running_;  // By CPU.
  IdMap<TrackId, Thread> threads_;
  PagedArray<TrackId> listed_;  // By first use.
};

}  // namespace traceconv
