// The names and units by which formats understand one another.
#pragma once

#include <optional>
#include <string_view>

#include "converter/ir/attributes.h"
#include "converter/ir/event.h"
#include "converter/ir/record_type.h"

namespace traceconv {

// Names of record types.
constexpr std::string_view kSwitchEvent = "sched_switch";
constexpr std::string_view kWakingEvent = "sched_waking";
constexpr std::string_view kWakeupEvent = "sched_wakeup";
constexpr std::string_view kNewWakeupEvent = "sched_wakeup_new";

// Names of a CPU's counter tracks.
constexpr const char* kCpuFrequencyTrack = "cpufreq";
constexpr const char* kCpuIdleTrack = "cpuidle";

// Names of metrics.
constexpr const char* kOffCpuMetric = "off_cpu";
constexpr const char* kAllocatedObjects = "alloc_objects";
constexpr const char* kAllocatedBytes = "alloc_space";
constexpr const char* kObjectsInUse = "inuse_objects";
constexpr const char* kBytesInUse = "inuse_space";

// The units of values that were multiplied to keep their fractions.
struct ScaledUnit {
  int64_t scale;
  std::string_view name;
};
constexpr ScaledUnit kScaledUnits[] = {{1, "count"},
                                       {1'000, "thousandths"},
                                       {1'000'000, "millionths"},
                                       {1'000'000'000, "billionths"},
                                       {1'000'000'000'000, "trillionths"}};

// The label of a sample that belongs to the base of a difference. Its value is negated.
constexpr std::string_view kBaseLabel = "pprof::base";

// Keys of kProperty attributes.
constexpr std::string_view kLabelUnit = "pprof.label_unit";  // The unit of the label before it.
constexpr std::string_view kAsyncTrack = "async_track";      // The name of the track that an async event belongs on.

// Keys of the kProperty attributes of processes, tracks and the trace.
constexpr std::string_view kProcessLabels = "labels";      // "GPU 0". Several are joined by commas.
constexpr std::string_view kProcessOrigin = "origin";      // "rank 1", where a merge has namesakes from other inputs.
constexpr std::string_view kSortIndex = "sort_index";      // Of a process or a thread. Viewers put the lowest first.
constexpr std::string_view kNotSelected = "not_selected";  // No event uses the entry, and no output may have it.
constexpr std::string_view kRank = "rank";                 // Which worker of a distributed job the trace is of.
constexpr std::string_view kRecorderCommand = "recorder_command";

inline std::optional<Value> find_property(std::string_view attributes, std::string_view key) {
  return find_attribute(attributes, AttributeKind::kProperty, key);
}

// Processes whose slices a profile adds up by another name than their own have one of these properties.
constexpr std::string_view kIsClang = "clang_time_trace";         // The arg kDetailArg says what a slice works on.
constexpr std::string_view kHasNameFormats = "has_name_formats";  // Slices may have the property kNameFormat.
constexpr std::string_view kDetailArg = "detail";                 // Readers keep it even if no args are wanted.
constexpr std::string_view kClangHeaders = "Source";     // The category of the async slices in which clang reads one.
constexpr std::string_view kNameFormat = "name_format";  // The printf format that the name was made from.

// A derived switch with this property only says that a wait goes on at the edge of a cut. No thread changes its CPU.
constexpr std::string_view kWaitAtEdge = "wait_at_edge";
inline bool is_wait_at_edge(const Event& event) {
  return event.has(Event::kDerived) && find_property(event.attributes(), kWaitAtEdge);
}

// Outputs without such tracks show the name as this arg.
constexpr std::string_view kAsyncTrackArg = "lane";
inline void add_async_track(Buffer& attributes, std::string_view name) {
  add_arg(attributes, kAsyncTrackArg).string(name);
  add_attribute(attributes, AttributeKind::kProperty, kAsyncTrack).string(name);
}

// The nanoseconds in one unit of a metric, or nothing if it does not measure time.
inline std::optional<int64_t> unit_ns(const Metric& metric) {
  if (metric.unit == "seconds") return 1'000'000'000;
  if (metric.unit == "milliseconds") return 1'000'000;
  if (metric.unit == "microseconds") return 1'000;
  return metric.kind == MetricKind::kDuration ? std::optional<int64_t>(1) : std::nullopt;
}

}  // namespace traceconv
