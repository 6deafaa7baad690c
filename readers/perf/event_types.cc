#include "readers/perf/event_types.h"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "converter/analysis/kernel/kernel_records.h"
#include "converter/ir/conventions.h"
#include "readers/common/linux/event_header.h"
#include "readers/perf/loss_kinds.h"

namespace traceconv::perf {
namespace {

bool is_clock(const Attr& attr) { return attr.is_software(kSoftwareCpuClock) || attr.is_software(kSoftwareTaskClock); }

// Lower is a better stand-in for CPU time.
int rank_as_main(const EventInfo& event) {
  const Attr& attr = event.attr;
  if (is_clock(attr) || attr.is_cycles()) return 0;
  if (attr.is_software(kSoftwareDummy)) return 4;
  if (event.is_off_cpu) return 3;
  return attr.pmu == Pmu::kSoftware ? 2 : 1;
}

const EventInfo* main_event_of(const Recording& recording, const Survey& survey) {
  const EventInfo* best = nullptr;
  for (const EventInfo& event : recording.events.all()) {
    if (!survey.has_samples[event.index] || event.attr.is_tracepoint()) continue;
    if (best == nullptr || rank_as_main(event) < rank_as_main(*best)) best = &event;
  }
  return best;
}

// A hybrid CPU has one such event for each kind of core.
bool is_twin(const Attr& a, const Attr& b) {
  return a.pmu == Pmu::kHardware && b.pmu == Pmu::kHardware && a.config != b.config &&
         static_cast<uint32_t>(a.config) == static_cast<uint32_t>(b.config);
}

Metric metric_of(const EventInfo& event, const std::string& name) {
  if (event.is_off_cpu) return {MetricKind::kDuration, kOffCpuMetric, "nanoseconds"};
  if (is_clock(event.attr)) return {MetricKind::kDuration, "cpu", "nanoseconds"};
  if (name.starts_with("sched:sched_stat_")) return {MetricKind::kDuration, name, "nanoseconds"};
  return {MetricKind::kCount, name, "count"};
}

// At a frequency, the kernel adjusts the period so that a running thread is sampled that often.
void relate_to_time(const EventInfo& event, const Survey& survey, Metric& metric) {
  const Attr& attr = event.attr;
  if (!(attr.is_cycles() || is_clock(attr)) || attr.interval_ns() == 0) return;
  metric.interval_ns = static_cast<int64_t>(attr.interval_ns());
  if (const auto found = survey.cycles.find(event.index); found != survey.cycles.end()) {
    constexpr double kLargest = 9e18;
    metric.interval_ns = static_cast<int64_t>(found->second.time_ns / found->second.samples);
    metric.mean_weight =
        std::llround(std::min(found->second.total / static_cast<double>(found->second.samples), kLargest));
  }
}

// The type without the fields that the sample adds.
RecordType base_type_of(const EventInfo& event, const std::string& unique_name) {
  RecordType type{.name = unique_name};
  if (event.tracepoint != nullptr) {
    type = event.tracepoint->record_type();
  } else if (const size_t colon = event.name.find(':'); event.attr.is_tracepoint() && colon != std::string::npos) {
    type = tracepoint_type(event.name.substr(0, colon), event.name.substr(colon + 1));
  }
  type.source_name = event.name;
  type.metric = metric_of(event, unique_name);
  type.is_off_cpu = event.is_off_cpu;
  // Without raw data, these are the totals for each stack that perf adds when it stops.
  type.is_aggregate = event.is_off_cpu && !event.attr.samples(kSampleRaw);
  return type;
}

std::optional<uint32_t> start_of_undescribed_data(const EventInfo& event) {
  if (!event.attr.samples(kSampleRaw) || event.is_off_cpu) return std::nullopt;
  if (event.tracepoint == nullptr) return 0;
  // The format of a user_events tracepoint with an EventHeader describes only that header.
  const TracepointFormat& format = event.tracepoint->format();
  if (!event_header_offset(format)) return std::nullopt;
  return format.fields.back().offset + format.fields.back().size;
}

void add_sample_fields(const EventInfo& event, bool with_raw, std::vector<Field>& fields) {
  if (with_raw) fields.push_back({"raw", FieldKind::kBytes});
  const std::string prefix = event.tracepoint != nullptr ? "sample_" : "";
  for (const ExtraValue& extra : kExtraValues) {
    if (!event.attr.samples(extra.bits)) continue;
    if (event.attr.samples(extra.bits & kSampleWeightParts)) {
      fields.push_back({prefix + "weight", FieldKind::kUint32});
      fields.push_back({prefix + "weight2", FieldKind::kUint16});
      fields.push_back({prefix + "weight3", FieldKind::kUint16});
    } else {
      const bool is_hex = (extra.bits & (kSampleAddress | kSamplePhysicalAddress | kSampleDataSource)) != 0;
      fields.push_back({prefix + extra.name, is_hex ? FieldKind::kPointer : FieldKind::kUint64});
    }
  }
}

bool has_known_weight(const Attr& attr) {
  return attr.samples(kSamplePeriod) || attr.reads_counters() || !attr.has(kAttrFrequency);
}

bool counts_each_switch(const Attr& attr) {
  return attr.is_software(kSoftwareContextSwitches) && !attr.has(kAttrFrequency) && attr.period == 1;
}

// Interns `type` with each list of fields that the event's rows can have.
EventType define_event_type(const EventInfo& event, RecordType type, Catalog& catalog) {
  EventType defined{.kind = event.attr.is_tracepoint() ? Kind::kInstant : Kind::kSample,
                    .undescribed_from = start_of_undescribed_data(event),
                    .has_weight = has_known_weight(event.attr)};
  add_sample_fields(event, defined.undescribed_from.has_value(), type.fields);
  defined.has_fields = event.tracepoint != nullptr || !type.fields.empty();
  defined.type = catalog.intern(type);
  type.fields.clear();
  if (event.attr.reads_counters()) defined.count_type = catalog.intern(type);
  if (event.tracepoint != nullptr) {
    add_sample_fields(event, true, type.fields);
    defined.misfit_type = catalog.intern(type);
    if (const std::optional<uint32_t> offset = event_header_offset(event.tracepoint->format())) {
      type.fields.erase(type.fields.begin());
      defined.event_header_type = catalog.intern(type);
      defined.event_header_at = *offset;
    }
  }
  defined.needs_more = event.sched_switch || event.wakeup || defined.event_header_type != TypeId::kNone;
  return defined;
}

std::optional<uint32_t> flat_size_of(const EventInfo& event, const EventType& type) {
  constexpr uint64_t kNeeded = kSampleIp | kSampleTid | kSampleTime;
  constexpr uint64_t kAllowed =
      kSampleId | kSampleIdentifier | kSampleStreamId | kSampleCpu | kSamplePeriod | kSampleRaw;
  if ((event.attr.sample_type & ~kAllowed) != kNeeded || event.is_off_cpu || type.needs_more ||
      type.gives_blocking_stack || type.undescribed_from ||
      event.attr.samples(kSampleRaw) != (event.tracepoint != nullptr))
    return std::nullopt;
  return event.tracepoint != nullptr ? event.tracepoint->copied_size() : 0;
}

}  // namespace

EventTypes define_event_types(const Recording& recording, const Survey& survey, const Workspace& workspace) {
  Catalog& catalog = workspace.catalog;
  const EventInfo* main = main_event_of(recording, survey);
  EventTypes types;
  std::map<std::string_view, int> name_uses;
  for (const EventInfo& event : recording.events.all()) {
    const bool has_samples = survey.has_samples[event.index];
    const int uses = has_samples ? ++name_uses[event.name] : 1;
    RecordType type = base_type_of(event, uses == 1 ? event.name : fmt::format("{}#{}", event.name, uses));
    type.is_main = main != nullptr && (&event == main || is_twin(event.attr, main->attr));
    relate_to_time(event, survey, type.metric);
    catalog.info.has_main_samples |= type.is_main;
    EventType& defined = types.by_event.emplace_back(define_event_type(event, std::move(type), catalog));
    types.has_whole_cpus |= has_samples && event.sched_switch && survey.sees_every_switch;
    defined.gives_blocking_stack = survey.has_switch_records && counts_each_switch(event.attr);
    if (recording.order == ByteOrder::kLittle) defined.flat_size = flat_size_of(event, defined);
    types.has_flat_samples |= has_samples && defined.flat_size;
    defined.stands_alone = !defined.needs_more && !defined.gives_blocking_stack && !event.attr.reads_counters() &&
                           KernelRecords::classify(catalog[defined.type]).family == KernelRecord::Family::kNone;
    if (defined.kind == Kind::kSample && !event.attr.is_software(kSoftwareDummy)) {
      catalog.info.list_sample_type(has_samples || !event.attr.reads_counters() ? defined.type : defined.count_type);
    }
    if (has_samples && !defined.has_weight) workspace.losses.add_named(kNoPeriod, event.name);
  }
  for (const auto& [event, hits] : survey.skipped)
    workspace.losses.add_named(kThinned, recording.events.all()[event].name, hits);
  types.switch_type = catalog.intern(RecordType{.name = "context_switch", .source_name = "context_switch"});
  return types;
}

Tracepoint::Repacked pack_fields(const EventInfo& event, const EventType& type, const Sample& sample, Buffer& to) {
  const auto repacked =
      event.tracepoint != nullptr ? event.tracepoint->repack(sample.raw, to) : Tracepoint::Repacked::kWhole;
  const bool is_misfit = repacked == Tracepoint::Repacked::kMisfit;
  if (is_misfit || type.undescribed_from) {
    const std::string_view bytes =
        sample.raw.substr(std::min<size_t>(is_misfit ? 0 : *type.undescribed_from, sample.raw.size()));
    to.put(static_cast<uint32_t>(bytes.size()));
    to.append(bytes);
  }
  for (size_t i = 0; i < sample.extra_count; ++i) to.put(sample.extras[i]);
  return repacked;
}

}  // namespace traceconv::perf
