#include "readers/otlp/profiles/sample_rows.h"

#include <algorithm>
#include <numeric>

#include "converter/base/text/text.h"
#include "converter/ir/conventions.h"
#include "readers/otlp/losses.h"
#include "schemas/pprof_properties.h"

namespace traceconv::otlp {
namespace {

Metric metric_in(std::string_view message, Values& values) {
  constexpr size_t kMaxName = 1024;
  const Message type(message);
  Metric metric{MetricKind::kCount, std::string(cut_utf8(values.string_at(type[TypeField::kName]), kMaxName)),
                std::string(cut_utf8(values.string_at(type[TypeField::kUnit]), kMaxName))};
  if (metric.unit == "bytes") metric.kind = MetricKind::kBytes;
  if (metric.unit.ends_with("seconds")) metric.kind = MetricKind::kDuration;
  return metric;
}

}  // namespace

void SampleRows::start_profile(std::string_view header, ProcessId process, SampleLayout layout) {
  const Message fields(header);
  process_ = process;
  layout_ = layout;
  type_ids_ = {};
  Metric metric = metric_in(fields.bytes(ProfileField::kSampleType), dictionary_.values());
  if (metric.name.empty()) metric.name = "samples";
  const std::optional<int64_t> period_unit_ns =
      unit_ns(metric_in(fields.bytes(ProfileField::kPeriodType), dictionary_.values()));
  if (metric.kind == MetricKind::kCount && period_unit_ns && fields.as_int(ProfileField::kPeriod) > 0) {
    metric.interval_ns = saturating_mul(fields.as_int(ProfileField::kPeriod), *period_unit_ns);
    metric.mean_weight = 1;
  }
  type_ = {.name = metric.name, .metric = metric, .is_off_cpu = metric.name == kOffCpuMetric};
  const std::vector<std::string>& chosen = trace_.options.events;
  if (!main_name_ && !type_.is_off_cpu && (chosen.empty() || std::ranges::count(chosen, type_.name) != 0)) {
    main_name_ = type_.name;
    describe_trace(fields);
  }
  type_.is_main = type_.name == main_name_;
  time_ns_ = trace_.catalog.info.is_profile ? 0 : std::max<int64_t>(0, fields.as_int(ProfileField::kTime));

  shared_labels_ = {};
  // In 1.8 the id is field 8, and the fields after it are one higher than later.
  const bool is_shifted = fields.has_bytes(ProfileField::kDropped) || fields.has(ProfileField::kAttributes + 1);
  fields.each(ProfileField::kAttributes + (is_shifted ? 1 : 0),
              [this](const WireField& indexes) { add_labels(indexes, shared_labels_); });
  const auto dropped = static_cast<uint32_t>(fields[ProfileField::kDropped + (is_shifted ? 1 : 0)]);
  trace_.losses.add_named(kRecorderDropped, "attributes", dropped);
}

void SampleRows::describe_trace(const Message& header) {
  TraceInfo& info = trace_.catalog.info;
  if (info.is_profile) {
    if (header.as_int(ProfileField::kDuration) > 0) info.profile_duration_ns = header.as_int(ProfileField::kDuration);
    if (header.as_int(ProfileField::kTime) > 0)
      info.clocks.push_back({Clock::kRealtime, header.as_int(ProfileField::kTime)});
  }
  if (header.as_int(ProfileField::kPeriod) <= 0) return;
  const Metric period = metric_in(header.bytes(ProfileField::kPeriodType), dictionary_.values());
  Buffer properties;
  add_attribute(properties, AttributeKind::kProperty, pprof_property::kPeriodType).string(period.name);
  add_attribute(properties, AttributeKind::kProperty, pprof_property::kPeriodUnit).string(period.unit);
  add_attribute(properties, AttributeKind::kProperty, pprof_property::kPeriod)
      .integer(header.as_int(ProfileField::kPeriod));
  info.attributes += properties.view();
}

void SampleRows::add_labels(const WireField& indexes, Labels& to) {
  constexpr size_t kMaxLabelBytes = size_t{64} << 10;
  indexes.each_varint([&](uint64_t index) {
    const auto [key, value, unit] = dictionary_.attribute(index);
    const bool is_number = value.kind == ValueKind::kInt;
    const bool is_text = value.kind == ValueKind::kString;
    if (key.empty()) return;
    if (is_number && key == "thread.id") return void(to.tid = value.as_int());
    if (is_text && key == "thread.name") return void(to.thread_name = value.bytes);
    if (is_number && key == "process.pid") to.pid = value.as_int();
    if (is_text && key == "process.executable.name") to.process_name = value.bytes;
    attributes_.clear();
    add_attribute(attributes_, is_number || is_text ? AttributeKind::kLabel : AttributeKind::kArg, key).copy(value);
    if (is_number && !unit.empty()) add_attribute(attributes_, AttributeKind::kProperty, kLabelUnit).string(unit);
    if (to.packed.size() + attributes_.size() > kMaxLabelBytes)
      throw MalformedMessage("a sample has more than 64 KiB of attributes");
    to.packed += attributes_.view();
  });
}

TypeId SampleRows::type_of(bool is_aggregate) {
  TypeId& id = type_ids_[is_aggregate ? 1 : 0];
  if (id == TypeId::kNone) {
    constexpr size_t kMaxListed = 1024;
    type_.is_aggregate = is_aggregate;
    id = trace_.catalog.intern(type_);
    TraceInfo& info = trace_.catalog.info;
    if (info.sample_types.size() < kMaxListed) info.list_sample_type(id);
  }
  return id;
}

TrackId SampleRows::track_of(const Labels& labels) {
  const ProcessId process = labels.pid ? origins_.process_in(process_, *labels.pid, labels.process_name) : process_;
  return origins_.thread_of(process, labels.tid, labels.thread_name);
}

void SampleRows::add(std::string_view sample) {
  uint64_t stack = 0;
  uint64_t link = 0;
  labels_ = shared_labels_;
  values_.clear();
  times_.clear();
  for (WireReader in(sample); in.more();) {
    const WireField field = in.next();
    if (field.number == SampleField::kStack) {
      stack = field.value;
    } else if (field.number == layout_.attributes) {
      add_labels(field, labels_);
    } else if (field.number == layout_.link) {
      link = field.value;
    } else if (field.number == layout_.values) {
      field.each_varint([this](uint64_t value) { values_.push_back(static_cast<int64_t>(value)); });
    } else if (field.number == SampleField::kTimes) {
      field.each_fixed<int64_t>([this](int64_t time_ns) { times_.push_back(time_ns); });
    } else {
      trace_.losses.add_named(kUnknownField, "sample." + std::to_string(field.number));
    }
  }
  attributes_.clear();
  if (link != 0) dictionary_.add_link(link, attributes_);
  attributes_.append(labels_.packed);
  const std::span<const FrameId> frames = dictionary_.stack(stack);
  add_rows({.time_ns = time_ns_,
            .type = type_of(times_.empty()),
            .track = track_of(labels_),
            .kind = Kind::kSample,
            .flags = Event::kHasValue},
           {.stack = frames, .attributes = attributes_.view()});
}

// Times alone weigh 1 each. Values that do not pair up with the times are a total, which these share.
void SampleRows::add_rows(Event row, const EventData& data) {
  const auto rows = static_cast<int64_t>(std::max<size_t>(1, times_.size()));
  int64_t left = values_.empty() ? static_cast<int64_t>(times_.size())
                                 : std::accumulate(values_.begin(), values_.end(), int64_t{0}, saturating_add);
  for (int64_t i = 0; i < rows; ++i) {
    int64_t value = left / (rows - i);
    left -= value;
    if (!times_.empty()) {
      if (values_.size() == times_.size()) value = values_[i];
      row.time_ns = times_[i] > 0 ? times_[i] : time_ns_;
    }
    row.value = static_cast<uint64_t>(value);
    trace_.add(row, data);
  }
  count_ += rows;
}

}  // namespace traceconv::otlp
