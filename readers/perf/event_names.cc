#include "readers/perf/event_names.h"

#include <fmt/format.h>

#include <array>

namespace traceconv::perf {
namespace {

constexpr std::array kHardwareNames{
    "cycles",        "instructions", "cache-references",        "cache-misses",           "branches",
    "branch-misses", "bus-cycles",   "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"};
constexpr std::array kSoftwareNames{"cpu-clock",        "task-clock",   "page-faults",  "context-switches",
                                    "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
                                    "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches"};
constexpr std::array kCacheNames{"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
constexpr std::array kCacheAccesses{"loads", "stores", "prefetches"};
constexpr std::array kCacheMisses{"load-misses", "store-misses", "prefetch-misses"};

std::string generic_name(const Attr& attr) {
  // On hybrid CPUs the upper half says which kind of core.
  const auto low = static_cast<uint32_t>(attr.config);
  const uint32_t cache = low & 0xff;
  const uint32_t operation = low >> 8 & 0xff;
  if (attr.pmu == Pmu::kHardware && low < kHardwareNames.size()) return kHardwareNames[low];
  if (attr.pmu == Pmu::kSoftware && attr.config < kSoftwareNames.size()) return kSoftwareNames[attr.config];
  if (attr.pmu == Pmu::kCache && cache < kCacheNames.size() && operation < kCacheAccesses.size()) {
    return fmt::format("{}-{}", kCacheNames[cache], (low >> 16 == 0 ? kCacheAccesses : kCacheMisses)[operation]);
  }
  if (attr.pmu == Pmu::kRaw) return fmt::format("r{:x}", attr.config);
  if (attr.pmu == Pmu::kBreakpoint) return "breakpoint";
  return fmt::format("pmu{}/config={:#x}/", static_cast<uint32_t>(attr.pmu), attr.config);
}

std::string made_up_name(const EventInfo& event, const Recording& recording) {
  const Attr& attr = event.attr;
  if (event.tracepoint != nullptr) return event.tracepoint->record_type().source_name;
  if (attr.is_tracepoint()) {
    const auto found = recording.names_by_config.find(attr.config);
    return found != recording.names_by_config.end() ? found->second : fmt::format("tracepoint:{}", attr.config);
  }
  if (attr.has(kAttrExcludeKernel) == attr.has(kAttrExcludeUser)) return generic_name(attr);
  return generic_name(attr) + (attr.has(kAttrExcludeKernel) ? ":u" : ":k");
}

void apply_stored_names(Recording& recording) {
  std::vector<EventInfo>& events = recording.events.all();
  for (const EventName& stored : recording.event_names) {
    const EventInfo* by_id = stored.id && *stored.id != 0 ? recording.events.by_id(*stored.id) : nullptr;
    const size_t index = by_id != nullptr ? by_id->index : stored.index;
    if (index < events.size() && !stored.name.empty()) events[index].name = stored.name;
  }
}

}  // namespace

void find_tracepoints(Recording& recording) {
  for (EventInfo& event : recording.events.unexamined()) {
    if (!event.attr.is_tracepoint() || !event.attr.samples(kSampleRaw)) continue;
    event.tracepoint = recording.tracing.find(event.attr.config);
    if (event.tracepoint == nullptr) continue;
    event.sched_switch = SchedSwitchLayout::of(event.tracepoint->format());
    event.wakeup = SchedWakeupLayout::of(event.tracepoint->format());
  }
}

void name_events(Recording& recording) {
  apply_stored_names(recording);
  for (EventInfo& event : recording.events.all()) {
    if (event.name.empty()) event.name = made_up_name(event, recording);
  }
}

void find_off_cpu_events(Recording& recording) {
  apply_stored_names(recording);
  for (EventInfo& event : recording.events.all()) {
    event.is_off_cpu = event.attr.is_software(kSoftwareBpfOutput) && event.name.starts_with("offcpu-time");
  }
}

}  // namespace traceconv::perf
