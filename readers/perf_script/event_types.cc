#include "readers/perf_script/event_types.h"

#include <algorithm>
#include <cmath>

#include "converter/ir/conventions.h"
#include "readers/common/linux/scan.h"
#include "readers/common/linux/tracepoint.h"
#include "readers/perf_script/loss_kinds.h"

namespace traceconv::perf_script {
namespace {

// In the order in which they stand in for CPU time, but that the first two are equal.
enum class Counter : uint8_t { kClock, kCycles, kHardware, kSoftware, kOffCpu, kDummy };

bool is_modifiers(std::string_view text) { return text.find_first_not_of("ukhIGHpPSDWebR") == scan::kNotFound; }

// "cycles" of "cycles:u", "cycles/freq=99/" and "cpu_core/cycles/u".
std::string_view counter_name(std::string_view event) {
  const std::string_view first = event.substr(0, event.find_first_of(":/"));
  const bool is_of_unit =
      first == "cpu" || first == "software" || first.starts_with("cpu_") || first.starts_with("armv");
  if (!is_of_unit || !event.substr(first.size()).starts_with('/')) return first;
  event.remove_prefix(first.size() + 1);
  return event.substr(0, event.find_first_of(",/:"));
}

Counter counter_of(std::string_view event) {
  constexpr std::string_view kSoftware[] = {"faults",         "context-switches", "cs",        "migrations",
                                            "cpu-migrations", "cgroup-switches",  "bpf-output"};
  const std::string_view name = counter_name(event);
  if (name == "cpu-clock" || name == "task-clock") return Counter::kClock;
  if (name == "cycles" || name == "cpu-cycles" || name == "cpu_cycles") return Counter::kCycles;
  if (name == "offcpu-time") return Counter::kOffCpu;
  if (name == "dummy") return Counter::kDummy;
  return name.ends_with("-faults") || std::ranges::count(kSoftware, name) != 0 ? Counter::kSoftware
                                                                               : Counter::kHardware;
}

Counter rank_of(std::string_view event) { return std::max(counter_of(event), Counter::kCycles); }

// A hybrid CPU has one such event for each kind of core.
bool are_twins(std::string_view a, std::string_view b) {
  return a.starts_with("cpu_") && b.starts_with("cpu_") && scan::take_until(a, '/') != scan::take_until(b, '/') &&
         !a.empty() && a == b;
}

Metric metric_of(const std::string& name, const EventTypes::Sampled& event) {
  if (event.is_only_counted) return {MetricKind::kCount, name, "count"};
  const Counter counter = counter_of(name);
  if (counter == Counter::kOffCpu) return {MetricKind::kDuration, kOffCpuMetric, "nanoseconds"};
  if (counter == Counter::kClock) return {MetricKind::kDuration, "cpu", "nanoseconds", event.interval_ns};
  Metric metric{MetricKind::kCount, name, "count"};
  if (counter == Counter::kCycles && event.interval_ns != 0) {
    constexpr double kLargest = 9e18;
    const auto samples = static_cast<double>(event.samples);
    metric.interval_ns = static_cast<int64_t>(event.time_ns / samples);
    metric.mean_weight = std::llround(std::min(event.total / samples, kLargest));
  }
  return metric;
}

}  // namespace

std::optional<RecordType> tracepoint_named(std::string_view event) {
  std::string_view rest = event;
  const std::string_view system = scan::take_until(rest, ':');
  const std::string_view name = rest.substr(0, rest.find_first_of(":/"));
  if (is_modifiers(name) || system == "mem" || scan::contains(system, "/")) return std::nullopt;
  RecordType type = tracepoint_type(system, name);
  type.source_name = event;
  const bool is_time = event.starts_with("sched:sched_stat_");
  type.metric = {is_time ? MetricKind::kDuration : MetricKind::kCount, type.source_name,
                 is_time ? "nanoseconds" : "count"};
  return type;
}

uint32_t EventTypes::index_of_name(std::string_view name) {
  const std::vector<Description::RecordedEvent>& recorded = description_.events();
  if (name.empty()) name = recorded.size() == 1 ? std::string_view(recorded.front().name) : "samples";
  const StringIndex::Entry entry = names_.add(name);
  if (entry.is_new) {
    const auto found = std::ranges::find(recorded, name, &Description::RecordedEvent::name);
    events_.push_back({.interval_ns = found != recorded.end() ? found->interval_ns : 0});
    charge_.set(names_.memory() + events_.capacity() * sizeof(Sampled));
  }
  return entry.index;
}

void EventTypes::count(const Row& sample) {
  Sampled& event = events_[sample.event];
  ++event.samples;
  event.periods_of_one += sample.period == 1 ? 1 : 0;
  event.without_period += sample.has_period ? 0 : 1;
  event.is_only_counted = event.is_only_counted && !sample.has_period && !sample.has_time;
  event.has_text = event.has_text || sample.fields_size != 0;
  event.has_totals = event.has_totals || sample.time_ns == kInt64Max;
  // Until the kernel has found the period that fits the frequency, samples come in bursts, and stand for less time.
  const int64_t gap_ns = sample.time_ns - std::exchange(event.last_time_ns, sample.time_ns);
  const bool follows = std::exchange(event.last_thread, sample.thread) == sample.thread && sample.has_time;
  event.time_ns +=
      static_cast<double>(follows && gap_ns >= 0 && gap_ns < event.interval_ns / 2 ? gap_ns : event.interval_ns);
  event.total += static_cast<double>(sample.period);
}

// Without a header, in the order of their first samples.
std::vector<uint32_t> EventTypes::in_recorded_order() const {
  std::vector<uint32_t> order;
  std::vector<bool> is_listed(events_.size());
  const auto list = [&](uint32_t index) {
    if (index == IndexTable::kAbsent || is_listed[index]) return;
    is_listed[index] = true;
    order.push_back(index);
  };
  for (const Description::RecordedEvent& event : description_.events())
    list(names_.find(event.name, hash_bytes(event.name)));
  for (uint32_t index = 0; index < events_.size(); ++index) list(index);
  return order;
}

void EventTypes::define(const Workspace& workspace) {
  if (events_.empty()) return;
  Catalog& catalog = workspace.catalog;
  const std::vector<uint32_t> order = in_recorded_order();
  const uint32_t main = *std::ranges::min_element(order, {}, [this](uint32_t index) { return rank_of(names_[index]); });
  catalog.info.has_main_samples = true;
  for (const uint32_t index : order) {
    Sampled& event = events_[index];
    const std::string name(names_[index]);
    event.is_off_cpu = counter_of(name) == Counter::kOffCpu;
    event.counts_each_switch = (counter_name(name) == "context-switches" || counter_name(name) == "cs") &&
                               event.periods_of_one == event.samples;
    RecordType type{.name = name,
                    .source_name = name,
                    .metric = metric_of(name, event),
                    .is_main = index == main || are_twins(name, names_[main]),
                    .is_aggregate = event.is_only_counted || (event.is_off_cpu && event.has_totals),
                    .is_off_cpu = event.is_off_cpu};
    event.type = catalog.intern(type);
    type.fields.push_back({"text", FieldKind::kString});
    if (event.has_text) event.type_with_text = catalog.intern(type);
    catalog.info.sample_types.push_back(event.has_text ? event.type_with_text : event.type);
    workspace.losses.add_named(kNoPeriod, name, event.without_period != 0 ? 1 : 0);
  }
}

}  // namespace traceconv::perf_script
