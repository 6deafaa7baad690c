#include "readers/jfr/meaning.h"

#include <algorithm>

#include "converter/analysis/profile/weight.h"
#include "converter/ir/conventions.h"
#include "converter/ir/java_events.h"

namespace traceconv::jfr {
namespace {

constexpr std::string_view kWallClockSample = "profiler.WallClockSample";

constexpr Meaning kPlainRecord;
constexpr Meaning kMeanings[] = {
    {"jdk.ExecutionSample", Role::kExecution, Family::kCpu, {"", "state"}},
    {"jdk.NativeMethodSample", Role::kNative, Family::kNative, {"", "state"}},
    {kWallClockSample, Role::kWall, Family::kWall, {"samples", "state", "timeSpan"}},
    {"jdk.CPUTimeSample", Role::kWeighed, Family::kCpuTime, {"samplingPeriod"}},
    {"jdk.ObjectAllocationInNewTLAB", Role::kWeighed, Family::kTlab, {"tlabSize", "objectClass"}},
    {"jdk.ObjectAllocationOutsideTLAB", Role::kWeighed, Family::kTlab, {"allocationSize", "objectClass"}},
    {"jdk.ObjectAllocationSample", Role::kWeighed, Family::kAllocationSample, {"weight", "objectClass"}},
    {"profiler.Malloc", Role::kWeighed, Family::kMalloc, {"size"}},
    {"jdk.JavaMonitorEnter", Role::kLock, Family::kLock, {"", "monitorClass"}},
    {"profiler.NativeLock", Role::kLock, Family::kLock},
    {"jdk.ThreadPark", Role::kPark, Family::kLock, {"", "parkedClass"}},
    {"jdk.JavaMonitorWait", Role::kWait, Family::kWait, {"", "monitorClass"}},
    {"jdk.ThreadSleep", Role::kWait, Family::kWait},
    {"jdk.SocketRead", Role::kWait, Family::kWait},
    {"jdk.SocketWrite", Role::kWait, Family::kWait},
    {"jdk.FileRead", Role::kWait, Family::kWait},
    {"jdk.FileWrite", Role::kWait, Family::kWait},
    {"jdk.FileForce", Role::kWait, Family::kWait},
    {"jdk.CPULoad", Role::kCpuLoad, Family::kNone, {"jvmUser", "jvmSystem", "machineTotal"}},
    {"jdk.GCHeapSummary", Role::kHeap, Family::kNone, {"heapUsed"}},
    {"jdk.DataLoss", Role::kLostBytes, Family::kNone, {"amount"}},
    {"jdk.CPUTimeSamplesLost", Role::kLostSamples, Family::kNone, {"lostSamples"}},
};

bool is_waiting(Family family) { return family == Family::kLock || family == Family::kWait; }

}  // namespace

const Meaning& meaning_of(std::string_view plain_name) {
  const auto* const found = std::ranges::find(kMeanings, plain_name, &Meaning::name);
  return found == std::end(kMeanings) ? kPlainRecord : *found;
}

Family execution_family(const Sampling& sampling) {
  if (sampling.engine() == Sampling::Engine::kCpu) return Family::kCpu;
  return sampling.engine() == Sampling::Engine::kWall ? Family::kWall : Family::kCounter;
}

bool is_lock_class(std::string_view name) {
  return name.starts_with("java.util.concurrent.locks.Reentrant") ||
         name.starts_with("java.util.concurrent.locks.StampedLock") ||
         name.starts_with("java.util.concurrent.Semaphore");
}

void Families::add(const Meaning& meaning, std::string_view event_class, const Sampling& sampling) {
  const Family family = meaning.role == Role::kExecution ? execution_family(sampling) : meaning.family;
  if (family == Family::kNone || (family == Family::kWait && !wants_waits(event_class))) return;
  names_[family].emplace(event_class);
  if (family == Family::kCounter) names_[family].emplace(sampling.counter());
  if (meaning.role == Role::kExecution && sampling.has_second_engine()) names_[Family::kWall].emplace(kWallClockSample);
}

void Families::choose_main() {
  for (const auto& [family, names] : names_) {
    const bool is_asked_for = is_chosen(short_name(family)) ||
                              (is_waiting(family) && weight_choice(options_) == WeightChoice::kOffCpu) ||
                              std::ranges::any_of(names, [this](const std::string& name) { return is_chosen(name); });
    if (is_asked_for || main_ == Family::kNone) main_ = family;
    if (is_asked_for) return;
  }
}

bool Families::is_chosen(std::string_view name) const {
  return std::ranges::find(options_.events, name) != options_.events.end();
}

bool Families::wants_waits(std::string_view event_class) const {
  return is_chosen(event_class) || is_chosen(kOffCpuEvent) || options_.weight == kOffCpuEvent;
}

// Of two families that measure the same, only the first has it.
std::string_view Families::short_name(Family family) const {
  switch (family) {
    case Family::kCpu:
      return "cpu";
    case Family::kCpuTime:
      return names_.contains(Family::kCpu) ? "cpu_time" : "cpu";
    case Family::kWall:
      return "wall";
    case Family::kTlab:
      return kJavaAllocations;
    case Family::kAllocationSample:
      return names_.contains(Family::kTlab) ? "sampled_alloc" : kJavaAllocations;
    case Family::kMalloc:
      return "malloc";
    case Family::kNative:
      return "native";
    case Family::kLock:
      return kJavaLocks;
    default:
      return {};
  }
}

RecordType Families::sample_type(Family family, RecordType record, const Sampling& sampling) const {
  if (family == Family::kWall && sampling.has_second_engine()) record.source_name = kWallClockSample;
  if (family != Family::kWait) record.name = family == Family::kCounter ? sampling.counter() : short_name(family);
  record.is_off_cpu = is_waiting(family);
  record.is_main = family == main_ || (is_waiting(family) && is_waiting(main_));
  if (family == Family::kCounter) {
    record.metric = {MetricKind::kCount, record.name, "count"};
  } else if (family >= Family::kTlab && family <= Family::kMalloc) {
    record.metric = {MetricKind::kBytes, record.name == kJavaAllocations ? kAllocatedBytes : record.name, "bytes"};
  } else {
    record.metric = {MetricKind::kDuration, family == Family::kWait ? record.name + "_time" : record.name,
                     "nanoseconds"};
  }
  return record;
}

}  // namespace traceconv::jfr
