#include "converter/analysis/sched/off_cpu.h"

#include <utility>

namespace traceconv {

std::optional<OffCpuTracker::Wait> OffCpuTracker::on_switch(const Event& event) {
  const Switch change = event.as_switch();
  if (change.prev_known && !catalog_[event.track].is_idle) {
    Thread& prev = threads_[event.track];
    if (change.prev_state == ThreadState::kDead || change.prev_state == ThreadState::kZombie) {
      prev.left_ns.reset();  // Whoever runs under its tid next has not been waiting.
    } else if (!prev.left_ns) {
      prev.left_ns = event.time_ns;
      prev.state = change.prev_state;
      prev.stack.clear();
    }
    if (event.depth != 0) prev.stack.assign(event.stack().begin(), event.stack().end());
  }
  if (change.next == TrackId::kNone) return std::nullopt;
  Thread& next = threads_[change.next];
  const std::optional<int64_t> left_ns = std::exchange(next.left_ns, std::nullopt);
  if (!left_ns) return std::nullopt;
  return Wait{change.next, saturating_sub(event.time_ns, *left_ns), next.state, next.stack};
}

}  // namespace traceconv
