#include "readers/jfr/sampling.h"

#include <algorithm>
#include <charconv>

#include "converter/base/bytes.h"
#include "converter/base/text/text.h"

namespace traceconv::jfr {
namespace {

// What async-profiler means by 0.
constexpr int64_t kDefaultCpuNs = 10'000'000;
constexpr int64_t kDefaultWallNs = 50'000'000;

// "20 ms", or a bare number. Not "everyChunk".
std::optional<int64_t> period_in(std::string_view text) {
  constexpr std::pair<std::string_view, int64_t> kUnits[] = {
      {"", 1}, {"ns", 1}, {"us", 1'000}, {"ms", 1'000'000}, {"s", 1'000'000'000}, {"m", 60'000'000'000}};
  int64_t number = -1;
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  for (const auto& [unit, unit_ns] : kUnits) {
    if (number >= 0 && trim(text.substr(end - text.data())) == unit) return saturating_mul(number, unit_ns);
  }
  return std::nullopt;
}

}  // namespace

void Periods::settle(const Periods& before) {
  std::ranges::stable_sort(changes_, {}, &std::pair<int64_t, int64_t>::first);
  if (changes_.empty() && !before.changes_.empty()) changes_.push_back(before.changes_.back());
}

int64_t Periods::at(int64_t time_ns) const {
  if (changes_.empty()) return 0;
  // The first setting is written a little after the chunk's start.
  return (std::upper_bound(changes_.begin() + 1, changes_.end(), std::pair(time_ns, kInt64Max)) - 1)->second;
}

bool Sampling::is_of_interest(std::string_view event_class) {
  return event_class == "jdk.ExecutionSample" || event_class == "jdk.NativeMethodSample" ||
         event_class == "jdk.ActiveRecording";
}

void Sampling::add_setting(std::string_view event_class, std::string_view name, std::string_view value,
                           int64_t time_ns) {
  constexpr size_t kLongestEvent = 512;
  const std::optional<int64_t> period = period_in(value);
  if (event_class == "jdk.ActiveRecording") {
    if (name == "event") profiler_.event = cut_utf8(value, kLongestEvent);
    return;
  }
  const bool is_execution = event_class == "jdk.ExecutionSample";
  has_settings_ |= is_execution;
  if (name == "period" && period > 0) (is_execution ? execution_ : native_).set(time_ns, *period);
  if (name == "interval" && is_execution) profiler_.interval = period;
  if (name == "wall" && is_execution) profiler_.wall_ns = period;
}

void Sampling::settle(const Sampling& before) {
  if (!has_settings_) profiler_ = before.profiler_;
  const std::string& event = profiler_.event;
  const bool is_time =
      event.empty() || event == "cpu" || event == "itimer" || event == "ctimer" || event == "cpu-clock";
  const bool is_wall = event == "wall" || (event.empty() && profiler_.wall_ns);
  engine_ = is_wall ? Engine::kWall : is_time ? Engine::kCpu : Engine::kCounter;
  if (is_wall) {
    execution_.set(0, wall_period_ns());
  } else if (profiler_.interval) {
    execution_.set(0, *profiler_.interval == 0 && is_time ? kDefaultCpuNs : *profiler_.interval);
  }
  execution_.settle(before.execution_);
  native_.settle(before.native_);
}

int64_t Sampling::wall_period_ns() const {
  const std::optional<int64_t> stated = profiler_.wall_ns ? profiler_.wall_ns : profiler_.interval;
  return stated == 0 ? kDefaultWallNs : stated.value_or(0);
}

}  // namespace traceconv::jfr
