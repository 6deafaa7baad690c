#pragma once

#include <cstdint>

#include "readers/perfetto/context.h"

namespace traceconv::perfetto {

// Tells apart the threads that have had one tid. The CPUs' events are read in turns, so a birth may come after the
// first events of its thread; but the death of the thread before it is much older, and so is known by then.
class ThreadLives {
 public:
  explicit ThreadLives(TraceBuilder& trace) : catalog_(trace.catalog), threads_(trace.threads) {}

  // The thread that had the tid at that time. A new one is the main thread of a process of its own, for now.
  TrackId at(int32_t tid, int64_t time_ns);
  TrackId born(int32_t tid, int64_t time_ns);
  void died(TrackId thread, int64_t time_ns) { lives_[thread].death_ns = time_ns; }

  // Whether it has taken over the tid of another.
  bool is_later(TrackId thread) { return lives_[thread].previous != TrackId::kNone; }
  // The latest such thread, or its process if it is a main thread; or else kNone.
  TrackId later_thread(int64_t tid) const;
  ProcessId later_process(int64_t pid) const;

  // A process tree lists these, and events up to now have been read. What trees further on say is for their heirs.
  void confirm(ProcessId process) { is_confirmed_[process] = 1; }
  void confirm(int64_t tid, ProcessId process) { lives_[threads_.thread(tid)].listed_in = process; }

 private:
  struct Life {
    int64_t start_ns = kInt64Min;
    int64_t first_seen_ns = kInt64Max;
    int64_t death_ns = kInt64Max;
    TrackId previous = TrackId::kNone;
    TrackId latest = TrackId::kNone;  // Only in the first.
    ProcessId listed_in = ProcessId::kNone;
  };

  TrackId add_life(int32_t tid, TrackId previous, int64_t start_ns);

  Catalog& catalog_;
  ThreadTable& threads_;
  IdMap<TrackId, Life> lives_;
  IdMap<ProcessId, uint8_t> is_confirmed_;
  NumberMap<TrackId> later_;  // By tid.
};

}  // namespace traceconv::perfetto
