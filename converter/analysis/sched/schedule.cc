#include "converter/analysis/sched/schedule.h"

#include <utility>

#include "converter/ir/conventions.h"

namespace traceconv {
namespace {

constexpr std::string_view kRunningState = "Running";
constexpr std::string_view kRunnableState = "Runnable";
constexpr std::string_view kPreemptedState = "Runnable (preempted)";

}  // namespace

std::string_view thread_state_name(ThreadState state) {
  switch (state) {
    case ThreadState::kRunnable:
      return kRunnableState;
    case ThreadState::kPreempted:
      return kPreemptedState;
    case ThreadState::kSleeping:
      return "Sleeping";
    case ThreadState::kUninterruptible:
      return "Uninterruptible sleep";
    case ThreadState::kStopped:
      return "Stopped";
    case ThreadState::kTraced:
      return "Traced";
    case ThreadState::kParked:
      return "Parked";
    case ThreadState::kIdle:
      return "Idle";
    case ThreadState::kZombie:
      return "Zombie";
    case ThreadState::kDead:
      return "Dead";
    case ThreadState::kCreated:
      return "Created";
    case ThreadState::kUnknown:
      break;
  }
  return "Off CPU";
}

void Schedule::add(const Event& event) { event.kind == Kind::kSwitch ? add_switch(event) : add_wakeup(event); }

void Schedule::add_switch(const Event& event) {
  const Switch change = event.as_switch();
  if (is_wait_at_edge(event)) {
    if (change.prev_known) set_state(event.track, event.time_ns, thread_state_name(change.prev_state), nullptr);
    return;
  }
  const uint16_t cpu = event.cpu == Event::kNoCpu ? 0 : event.cpu;
  if (cpu >= running_.size()) running_.resize(cpu + size_t{1});
  const TrackId next = unless_idle(change.next);
  const TrackId before = std::exchange(running_[cpu], next);
  // The switch before has said who enters.
  if (!change.prev_known && event.has(Event::kDerived) && next != TrackId::kNone && before == next) return;
  const TrackId prev = change.prev_known ? unless_idle(event.track) : before;

  const Event* cause = &event;
  if (prev != TrackId::kNone) {
    set_state(prev, event.time_ns, thread_state_name(change.prev_state), std::exchange(cause, nullptr));
  }
  const Event* shown_on_cpu = next == TrackId::kNone ? nullptr : std::exchange(cause, nullptr);
  if (before != TrackId::kNone || next != TrackId::kNone) sink_.on_cpu(cpu, event.time_ns, before, next, shown_on_cpu);
  if (next != TrackId::kNone) set_state(next, event.time_ns, kRunningState, nullptr);
  if (cause != nullptr) sink_.on_mark(event.track, event);
}

void Schedule::add_wakeup(const Event& event) {
  const TrackId woken = unless_idle(event.as_wakeup().woken);
  if (woken == TrackId::kNone) return sink_.on_mark(event.track, event);
  const std::string_view state = threads_[woken].state;
  if (state == kRunningState || state == kRunnableState || state == kPreemptedState) return sink_.on_mark(woken, event);
  set_state(woken, event.time_ns, kRunnableState, &event);
}

void Schedule::set_state(TrackId thread, int64_t time_ns, std::string_view state, const Event* cause) {
  Thread& entry = threads_[thread];
  if (!std::exchange(entry.is_listed, true)) listed_.push_back(thread);
  sink_.on_state(thread, time_ns, std::exchange(entry.state, state), state, cause);
}

void Schedule::finish(int64_t time_ns) {
  for (size_t cpu = 0; cpu < running_.size(); ++cpu) {
    if (running_[cpu] == TrackId::kNone) continue;
    sink_.on_cpu(static_cast<uint16_t>(cpu), time_ns, running_[cpu], TrackId::kNone, nullptr);
  }
  for (const TrackId thread : listed_) set_state(thread, time_ns, {}, nullptr);
}

}  // namespace traceconv
