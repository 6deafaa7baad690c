// The scheduler's tracepoints: who left a CPU and why, who entered it, and who was woken.
// Only the layouts depend on tracefs. For system calls and interrupts, see converter/analysis/kernel.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "converter/ir/event.h"
#include "readers/common/linux/tracepoint_format.h"

namespace traceconv {

// From the letters that the kernel prints: "S", "R+", "D|K".
ThreadState thread_state_of(std::string_view letters);

// What the bits of sched_switch's prev_state mean. It differs between kernels.
class TaskStates {
 public:
  TaskStates();  // Of Linux 4.14 and later.
  static TaskStates from_print_format(std::string_view print_format);
  static TaskStates from_kernel_release(std::string_view release);  // "4.9.112-android"

  ThreadState operator()(uint64_t prev_state) const;

 private:
  explicit TaskStates(std::string_view letters);

  std::array<char, 16> letters_{};  // By bit. A bit above the last letter means "preempted".
};

// Deadline tasks have priority -1, which becomes 0.
inline uint8_t sched_priority(int64_t kernel_priority) {
  return static_cast<uint8_t>(std::clamp<int64_t>(kernel_priority, 0, UINT8_MAX));
}

struct SchedTask {
  int64_t tid = 0;
  std::string_view name;  // Need not be UTF-8.
  uint8_t priority = 0;
};

struct SchedSwitch {
  SchedTask prev;
  SchedTask next;
  ThreadState prev_state = ThreadState::kUnknown;

  // For Event::value.
  uint64_t value(TrackId next_track) const {
    return std::bit_cast<uint64_t>(Switch{next_track, prev_state, prev.priority, next.priority});
  }
};

struct SchedWakeup {
  SchedTask woken;
  uint16_t target_cpu = 0;

  uint64_t value(TrackId woken_track) const {
    return std::bit_cast<uint64_t>(Wakeup{woken_track, target_cpu, woken.priority});
  }
};

// sched_waking, sched_wakeup and sched_wakeup_new.
bool is_wakeup_name(std::string_view event_name);

// Where a format keeps one task. This and the layouts below point into the format, and are safe on any thread.
class SchedTaskLayout {
 public:
  // Of the fields PREFIXpid, PREFIXcomm and PREFIXprio, of which the last two may be absent.
  static std::optional<SchedTaskLayout> of(const TracepointFormat& format, std::string_view prefix);
  // Nothing if the payload is too short. Without `with_name` it is faster.
  std::optional<SchedTask> read(std::string_view payload, bool with_name = true) const {
    const std::optional<int64_t> tid = tid_->number(payload);
    if (!tid) return std::nullopt;
    return SchedTask{*tid, with_name && name_ != nullptr ? name_->text(payload) : std::string_view(),
                     sched_priority(priority_ != nullptr ? priority_->number(payload).value_or(0) : 0)};
  }

 private:
  const TracepointField* tid_ = nullptr;
  const TracepointField* name_ = nullptr;
  const TracepointField* priority_ = nullptr;
};

class SchedSwitchLayout {
 public:
  // Nothing unless `format` is sched_switch.
  static std::optional<SchedSwitchLayout> of(const TracepointFormat& format);
  std::optional<SchedSwitch> read(std::string_view payload, bool with_names = true) const;

 private:
  SchedTaskLayout prev_;
  SchedTaskLayout next_;
  const TracepointField* state_ = nullptr;
  TaskStates states_;
};

class SchedWakeupLayout {
 public:
  // Nothing unless `format` is a wakeup.
  static std::optional<SchedWakeupLayout> of(const TracepointFormat& format);
  std::optional<SchedWakeup> read(std::string_view payload, bool with_name = true) const;

 private:
  SchedTaskLayout woken_;
  const TracepointField* target_cpu_ = nullptr;
};

}  // namespace traceconv
