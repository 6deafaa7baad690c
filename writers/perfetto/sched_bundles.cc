#include "writers/perfetto/sched_bundles.h"

#include <algorithm>

#include "converter/ir/conventions.h"

namespace traceconv::perfetto_writer {
namespace {

using pftrace::FtraceEvent;
using pftrace::FtraceEventBundle;

constexpr LossKind kInventedCpu{"perfetto.invented_cpu", "context switches without a CPU were put on invented ones",
                                Severity::kNote};
constexpr LossKind kSwitchGap{"perfetto.switch_gap", "threads left a CPU that they were not seen to enter",
                              Severity::kNote};

constexpr size_t kMaxInventedCpus = 256;

// The bits of Linux 4.4, which readers assume when a trace names no kernel.
uint64_t state_bits(ThreadState state) {
  switch (state) {
    case ThreadState::kRunnable:
    case ThreadState::kCreated:
      return 0;
    case ThreadState::kPreempted:
      return 2048;
    case ThreadState::kUninterruptible:
      return 2;
    case ThreadState::kStopped:
      return 4;
    case ThreadState::kTraced:
      return 8;
    case ThreadState::kZombie:
      return 32;
    case ThreadState::kDead:
      return 16;
    case ThreadState::kParked:
      return 512;
    case ThreadState::kIdle:
      return 2 | 1024;
    default:
      return 1;
  }
}

}  // namespace

std::string_view SchedBundles::name_of(TrackId thread) const {
  return thread == TrackId::kNone ? std::string_view("swapper") : descriptors_.thread_name(thread);
}

SchedBundles::Cpu& SchedBundles::cpu_at(uint16_t cpu) {
  if (cpu >= cpus_.size()) cpus_.resize(cpu + size_t{1});
  return cpus_[cpu];
}

// The CPU that the thread is on, or else the first that is idle.
uint16_t SchedBundles::invent_cpu(TrackId thread) {
  const size_t count = std::min(cpus_.size(), kMaxInventedCpus);
  for (const TrackId wanted : {thread, TrackId::kNone}) {
    for (size_t cpu = 0; cpu < count; ++cpu) {
      if (cpus_[cpu].running.value_or(Task{}).thread == wanted) return static_cast<uint16_t>(cpu);
    }
  }
  return static_cast<uint16_t>(count % kMaxInventedCpus);
}

void SchedBundles::add_switch(const Event& event, int64_t time_ns, bool is_tied) {
  const Switch change = event.as_switch();
  const Task prev{unless_idle(event.track), change.prev_priority};
  const Task next{unless_idle(change.next), change.next_priority};
  const uint16_t cpu = event.cpu != Event::kNoCpu ? event.cpu : invent_cpu(prev.thread);
  invented_cpus_ += event.cpu == Event::kNoCpu ? 1 : 0;

  const std::optional<Task> running = std::exchange(cpu_at(cpu).running, next);
  const auto write = [&](Task left, ThreadState state) {
    if (!is_tied && running == left) return write_compact_switch(cpu, time_ns, state, next);
    write_switch(cpu, time_ns, left, state, next);
  };
  if (change.prev_known) {
    // Readers insist that the thread which leaves is the one that last entered.
    if (running && running->thread != prev.thread) {
      write_switch(cpu, time_ns, *running, ThreadState::kUnknown, prev);
      ++gaps_;
    }
    write(prev, change.prev_state);
  } else if (!running && catalog_[event.type].name == kSwitchEvent) {
    write_compact_switch(cpu, time_ns, ThreadState::kRunnable, next);
  } else if (!running || running->thread != next.thread) {
    const Task left = running.value_or(Task{});
    write(left, left.thread == TrackId::kNone ? ThreadState::kRunnable : ThreadState::kUnknown);
  }
}

// Readers take thread states from sched_waking alone, so any wakeup is written as one until the source has its own.
void SchedBundles::add_wakeup(const Event& event, int64_t time_ns, bool is_tied) {
  using Wire = pftrace::SchedWakeup;
  const Wakeup wakeup = event.as_wakeup();
  const std::string& name = catalog_[event.type].name;
  has_wakings_ = has_wakings_ || name == kWakingEvent;
  uint32_t field = FtraceEvent::kSchedWaking;
  if (has_wakings_ && name == kWakeupEvent) field = FtraceEvent::kSchedWakeup;
  if (has_wakings_ && name == kNewWakeupEvent) field = FtraceEvent::kSchedWakeupNew;

  const TrackId waker = unless_idle(event.track);
  const TrackId woken = unless_idle(wakeup.woken);
  const uint16_t cpu = event.cpu != Event::kNoCpu ? event.cpu : invent_cpu(waker);
  const std::optional<Task> running = cpu_at(cpu).running;
  if (!is_tied && field == FtraceEvent::kSchedWaking && running && running->thread == waker &&
      wakeup.target_cpu != Event::kNoCpu) {
    const int32_t tid = tid_of(woken);
    return bundle_for(cpu, CpuBundle::Form::kCompactWaking, time_ns)
        .add_waking(time_ns, tid, wakeup.target_cpu, wakeup.priority, name_of(woken));
  }
  write_event(cpu, time_ns, tid_of(waker), field, [&](ProtoWriter& out) {
    out.bytes(Wire::kName, name_of(woken));
    out.number(Wire::kTid, tid_of(woken));
    out.number(Wire::kPriority, wakeup.priority);
    if (wakeup.target_cpu != Event::kNoCpu) out.number(Wire::kTargetCpu, wakeup.target_cpu);
  });
}

bool SchedBundles::add_counter(const Event& event, int64_t time_ns) {
  const Track& track = catalog_[event.track];
  if (!track.cpu || *track.cpu >= Event::kNoCpu || event.has(Event::kValueIsDouble)) return false;
  if (track.name != kCpuFrequencyTrack && track.name != kCpuIdleTrack) return false;
  if (event.signed_value() < -1 || event.signed_value() > UINT32_MAX) return false;
  const uint32_t field = track.name == kCpuFrequencyTrack ? FtraceEvent::kCpuFrequency : FtraceEvent::kCpuIdle;
  write_event(static_cast<uint16_t>(*track.cpu), time_ns, 0, field, [&](ProtoWriter& out) {
    out.number(pftrace::CpuState::kState, static_cast<uint32_t>(event.value));
    out.number(pftrace::CpuState::kCpu, *track.cpu);
  });
  return true;
}

CpuBundle& SchedBundles::bundle_for(uint16_t cpu, CpuBundle::Form form, int64_t time_ns) {
  std::unique_ptr<CpuBundle>& bundle = cpu_at(cpu).bundle;
  if (bundle != nullptr && bundle->can_take(form, time_ns)) return *bundle;
  bundle != nullptr ? bundle->write(cpu, sink_.packets()) : unflushed_.push_back(cpu);
  bundle = std::make_unique<CpuBundle>();
  return *bundle;
}

template <typename Fill>
void SchedBundles::write_event(uint16_t cpu, int64_t time_ns, int32_t tid, uint32_t field, Fill fill) {
  const auto form = field == FtraceEvent::kSchedSwitch ? CpuBundle::Form::kPlainSwitch : CpuBundle::Form::kPlain;
  ProtoWriter out = bundle_for(cpu, form, time_ns).add_plain(form, time_ns);
  out.message(FtraceEventBundle::kEvents, [&] {
    out.number(FtraceEvent::kTimestamp, time_ns);
    out.number(FtraceEvent::kTid, tid);
    out.message(field, [&] { fill(out); });
  });
}

void SchedBundles::write_switch(uint16_t cpu, int64_t time_ns, Task prev, ThreadState state, Task next) {
  using Wire = pftrace::SchedSwitch;
  write_event(cpu, time_ns, tid_of(prev.thread), FtraceEvent::kSchedSwitch, [&](ProtoWriter& out) {
    out.bytes(Wire::kPrevName, name_of(prev.thread));
    out.number(Wire::kPrevTid, tid_of(prev.thread));
    out.number(Wire::kPrevPriority, prev.priority);
    out.number(Wire::kPrevState, state_bits(state));
    out.bytes(Wire::kNextName, name_of(next.thread));
    out.number(Wire::kNextTid, tid_of(next.thread));
    out.number(Wire::kNextPriority, next.priority);
  });
}

// The compact form does not say who left.
void SchedBundles::write_compact_switch(uint16_t cpu, int64_t time_ns, ThreadState state, Task next) {
  const int32_t tid = tid_of(next.thread);
  bundle_for(cpu, CpuBundle::Form::kCompactSwitch, time_ns)
      .add_switch(time_ns, state_bits(state), tid, next.priority, name_of(next.thread));
}

void SchedBundles::flush() {
  for (const uint16_t cpu : unflushed_) std::exchange(cpus_[cpu].bundle, nullptr)->write(cpu, sink_.packets());
  unflushed_.clear();
}

void SchedBundles::finish() {
  workspace_.losses.add(kInventedCpu, invented_cpus_);
  workspace_.losses.add(kSwitchGap, gaps_);
}

}  // namespace traceconv::perfetto_writer
