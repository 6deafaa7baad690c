#include "readers/perfetto/thread_lives.h"

namespace traceconv::perfetto {
namespace {

// A thread that has been reported dead may still run for a moment.
constexpr int64_t kDyingNs = 100'000'000;
// An event is never this many lives late, unless the file is damaged.
constexpr int kMaxLivesBack = 64;

}  // namespace

TrackId ThreadLives::at(int32_t tid, int64_t time_ns) {
  TrackId thread = threads_.thread(tid);
  if (const TrackId latest = lives_[thread].latest; latest != TrackId::kNone) [[unlikely]] {
    thread = latest;
    for (int i = 0; i < kMaxLivesBack && time_ns < lives_[thread].start_ns; ++i) thread = lives_[thread].previous;
    if (thread != latest) return thread;
  }
  if (const int64_t death_ns = lives_[thread].death_ns; saturating_add(death_ns, kDyingNs) < time_ns) [[unlikely]]
    thread = add_life(tid, thread, death_ns + 1);
  int64_t& first_seen_ns = lives_[thread].first_seen_ns;
  first_seen_ns = std::min(first_seen_ns, time_ns);
  return thread;
}

TrackId ThreadLives::born(int32_t tid, int64_t time_ns) {
  const TrackId thread = at(tid, time_ns);
  const bool is_latest = !later_.contains(tid) || later_thread(tid) == thread;
  if (!is_latest || lives_[thread].first_seen_ns >= time_ns) return thread;
  add_life(tid, thread, time_ns);
  return at(tid, time_ns);
}

TrackId ThreadLives::add_life(int32_t tid, TrackId previous, int64_t start_ns) {
  if (!is_later(previous)) {
    // The reader has looked ahead, at trees that may list the heir.
    const ProcessId listed_in = lives_[previous].listed_in;
    const ProcessId own = threads_.process(tid);
    catalog_.edit(previous).process = listed_in != ProcessId::kNone ? listed_in : catalog_[previous].process;
    if (is_confirmed_[own] == 0) {
      catalog_.edit(own).name.clear();
      catalog_.edit(own).command_line.clear();
    }
  }
  const TrackId thread = catalog_.add(Track{.process = catalog_.add(Process{.pid = tid}), .tid = tid});
  lives_[thread] = {.start_ns = start_ns, .previous = previous};
  return later_[tid] = lives_[threads_.thread(tid)].latest = thread;
}

TrackId ThreadLives::later_thread(int64_t tid) const {
  const auto found = later_.find(tid);
  return found != later_.end() ? found->second : TrackId::kNone;
}

ProcessId ThreadLives::later_process(int64_t pid) const {
  const ProcessId process = catalog_[later_thread(pid)].process;
  return catalog_[process].pid == pid ? process : ProcessId::kNone;
}

}  // namespace traceconv::perfetto
