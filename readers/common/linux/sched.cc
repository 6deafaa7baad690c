#include "readers/common/linux/sched.h"

#include <string>

#include "converter/base/text/text.h"
#include "converter/ir/conventions.h"
#include "readers/common/linux/scan.h"

namespace traceconv {
namespace {

ThreadState state_of_letter(char letter) {
  switch (letter) {
    case 'R':
    case 'W':  // Waking.
      return ThreadState::kRunnable;
    case 'S':
      return ThreadState::kSleeping;
    case 'D':
    case 'K':  // Wake-kill.
      return ThreadState::kUninterruptible;
    case 'T':
      return ThreadState::kStopped;
    case 't':
      return ThreadState::kTraced;
    case 'P':
      return ThreadState::kParked;
    case 'I':
    case 'N':  // No load: with D, what later kernels call I.
      return ThreadState::kIdle;
    case 'Z':
      return ThreadState::kZombie;
    case 'X':
    case 'x':
      return ThreadState::kDead;
    default:
      return ThreadState::kUnknown;
  }
}

}  // namespace

ThreadState thread_state_of(std::string_view letters) {
  if (letters.empty()) return ThreadState::kUnknown;
  if (letters.ends_with('+')) return ThreadState::kPreempted;
  return state_of_letter(letters.ends_with('N') ? 'N' : letters.front());
}

TaskStates::TaskStates() : TaskStates("SDTtXZPI") {}

TaskStates::TaskStates(std::string_view letters) { letters.copy(letters_.data(), letters_.size()); }

// The letters are listed as `{ 0x0001, "S" }, { 0x0002, "D" }`.
TaskStates TaskStates::from_print_format(std::string_view print_format) {
  TaskStates states("");
  for (std::string_view rest = scan::after(print_format, "{"); !rest.empty(); rest = scan::after(rest, "{")) {
    std::string_view pair = scan::take_until(rest, '}');
    const uint16_t mask = scan::c_number<uint16_t>(trim(scan::take_until(pair, ','))).value_or(0);
    const std::string_view letter = scan::after(pair, "\"");
    if (std::has_single_bit(mask) && !letter.empty()) states.letters_[std::countr_zero(mask)] = letter.front();
  }
  return states.letters_[0] == '\0' ? TaskStates() : states;
}

TaskStates TaskStates::from_kernel_release(std::string_view release) {
  const std::optional<int> major = scan::number<int>(scan::take_until(release, '.'));
  const std::pair version(major.value_or(0), scan::take_number<int>(release).value_or(0));
  if (!major || version >= std::pair(4, 14)) return {};
  if (version >= std::pair(4, 2)) return TaskStates("SDTtZXxKWPN");
  return TaskStates(version >= std::pair(3, 9) ? "SDTtZXxKWP" : "SDTtZXxKW");
}

ThreadState TaskStates::operator()(uint64_t prev_state) const {
  if (prev_state == 0) return ThreadState::kRunnable;
  const auto letter_of = [this](size_t bit) { return bit < letters_.size() ? letters_[bit] : '\0'; };
  const char highest = letter_of(63 - std::countl_zero(prev_state));
  if (highest == '\0' && std::has_single_bit(prev_state)) return ThreadState::kPreempted;
  return state_of_letter(highest == 'N' ? highest : letter_of(std::countr_zero(prev_state)));
}

bool is_wakeup_name(std::string_view event_name) {
  return event_name == kWakingEvent || event_name == kWakeupEvent || event_name == kNewWakeupEvent;
}

std::optional<SchedTaskLayout> SchedTaskLayout::of(const TracepointFormat& format, std::string_view prefix) {
  SchedTaskLayout layout;
  layout.tid_ = format.find(std::string(prefix) + "pid");
  layout.name_ = format.find(std::string(prefix) + "comm");
  layout.priority_ = format.find(std::string(prefix) + "prio");
  if (layout.tid_ == nullptr || !layout.tid_->is_number()) return std::nullopt;
  return layout;
}

std::optional<SchedSwitchLayout> SchedSwitchLayout::of(const TracepointFormat& format) {
  if (format.name != kSwitchEvent) return std::nullopt;
  const std::optional<SchedTaskLayout> prev = SchedTaskLayout::of(format, "prev_");
  const std::optional<SchedTaskLayout> next = SchedTaskLayout::of(format, "next_");
  SchedSwitchLayout layout;
  layout.state_ = format.find("prev_state");
  if (!prev || !next || layout.state_ == nullptr) return std::nullopt;
  layout.prev_ = *prev;
  layout.next_ = *next;
  layout.states_ = TaskStates::from_print_format(format.print_format);
  return layout;
}

std::optional<SchedSwitch> SchedSwitchLayout::read(std::string_view payload, bool with_names) const {
  const std::optional<SchedTask> prev = prev_.read(payload, with_names);
  const std::optional<SchedTask> next = next_.read(payload, with_names);
  const std::optional<int64_t> state = state_->number(payload);
  if (!prev || !next || !state) return std::nullopt;
  return SchedSwitch{*prev, *next, states_(*state)};
}

std::optional<SchedWakeupLayout> SchedWakeupLayout::of(const TracepointFormat& format) {
  if (!is_wakeup_name(format.name)) return std::nullopt;
  const std::optional<SchedTaskLayout> woken = SchedTaskLayout::of(format, "");
  if (!woken) return std::nullopt;
  SchedWakeupLayout layout;
  layout.woken_ = *woken;
  layout.target_cpu_ = format.find("target_cpu");
  return layout;
}

std::optional<SchedWakeup> SchedWakeupLayout::read(std::string_view payload, bool with_name) const {
  const std::optional<SchedTask> woken = woken_.read(payload, with_name);
  if (!woken) return std::nullopt;
  const int64_t cpu = target_cpu_ != nullptr ? target_cpu_->number(payload).value_or(0) : 0;
  return SchedWakeup{*woken, static_cast<uint16_t>(cpu)};
}

}  // namespace traceconv
