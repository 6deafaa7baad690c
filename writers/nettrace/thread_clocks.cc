#include "writers/nettrace/thread_clocks.h"

#include <algorithm>

#include "converter/ir/conventions.h"

namespace traceconv::nettrace_writer {
namespace {

constexpr int64_t kMillisecondNs = 1'000'000;
constexpr int64_t kLongestSampleNs = int64_t{1} << 62;

// A count keeps its share of the total, which is the samples times their interval.
int64_t cpu_time_ns(const Event& sample, const Metric& metric, std::optional<int64_t> unit) {
  if (!sample.has(Event::kHasValue) || (!unit && metric.mean_weight == 0))
    return metric.interval_ns != 0 ? metric.interval_ns : kMillisecondNs;
  if (unit) return saturating_mul(sample.signed_value(), *unit);
  const double share = static_cast<double>(sample.signed_value()) / static_cast<double>(metric.mean_weight);
  return static_cast<int64_t>(
      std::clamp(share * static_cast<double>(metric.interval_ns), 0.0, static_cast<double>(kLongestSampleNs)));
}

}  // namespace

bool measures_time(const RecordType& type) {
  return !type.is_aggregate && (unit_ns(type.metric) || type.metric.interval_ns != 0);
}

// A selection of events may hold switches, although the trace's info does not promise them.
bool ThreadClocks::needs_stand_ins(const Workspace& workspace) {
  const TraceInfo& info = workspace.catalog.info;
  return info.has_main_samples && (info.has_switches || !workspace.options.events.empty());
}

ThreadClocks::ThreadClocks(const Workspace& workspace)
    : needs_stand_ins_(needs_stand_ins(workspace)),
      real_cpus_(workspace.catalog.info.cpu_count),
      first_stand_in_(std::min(real_cpus_, kCpuLimit / 2)),
      next_stand_in_(first_stand_in_) {}

// A thread rounds up when all threads together are half a millisecond behind. So each thread's total is within a
// millisecond, and thousands of threads that each ran for less still add up.
uint64_t ThreadClocks::milliseconds(const Event& sample, const Metric& metric) {
  if (std::exchange(last_metric_, &metric) != &metric) last_unit_ns_ = unit_ns(metric);
  int32_t& carried_ns = threads_[sample.track].carried_ns;
  const int64_t due_ns =
      carried_ns + std::clamp<int64_t>(cpu_time_ns(sample, metric, last_unit_ns_), 0, kLongestSampleNs);
  int64_t whole = due_ns / kMillisecondNs;
  int64_t rest_ns = due_ns % kMillisecondNs;
  carried_ns_ -= carried_ns;
  if (rest_ns > 0 && carried_ns_ + rest_ns >= kMillisecondNs / 2) {
    ++whole;
    rest_ns -= kMillisecondNs;
  }
  carried_ns = static_cast<int32_t>(rest_ns);
  carried_ns_ += rest_ns;
  return whole;
}

// When the numbers run out, the next one that has not been used for a whole round changes hands.
uint32_t ThreadClocks::stand_in(TrackId track) {
  uint8_t& number = threads_[track].stand_in;
  while (stand_ins_[number].holder != track) {
    number = static_cast<uint8_t>(next_stand_in_);
    next_stand_in_ = next_stand_in_ + 1 == kCpuLimit ? first_stand_in_ : next_stand_in_ + 1;
    if (!std::exchange(stand_ins_[number].is_in_use, false)) stand_ins_[number].holder = track;
  }
  stand_ins_[number].is_in_use = true;
  // Our reader must not take it for a real cpu, and TraceEvent looks only at the low byte.
  constexpr uint32_t kAboveAnyCpu = 1 << 16;
  return real_cpus_ == 0 || number < real_cpus_ ? kAboveAnyCpu + number : number;
}

}  // namespace traceconv::nettrace_writer
