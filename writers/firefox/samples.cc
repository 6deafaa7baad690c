#include "writers/firefox/samples.h"

#include <algorithm>

#include "converter/analysis/profile/type_series.h"
#include "converter/analysis/slices/sample_slices.h"
#include "converter/analysis/slices/slice_table.h"
#include "converter/ir/dotnet_events.h"
#include "schemas/firefox.h"

namespace traceconv::firefox_writer {
namespace {

constexpr LossKind kInventedTimeline{"firefox.invented_timeline",
                                     "the timeline is invented: samples without a time were laid out by weight",
                                     Severity::kNote};
constexpr uint32_t kSliceSeries = 0;
constexpr uint32_t kAsyncSeries = 1;

}  // namespace

Samples::Samples(const Workspace& workspace, Spool& spool, SharedTables& tables)
    : workspace_(workspace), spool_(spool), tables_(tables) {
  series_.push_back({.role = Series::Role::kSlices,
                     .name = kSlicesEvent,
                     .metric = {MetricKind::kDuration, "self_time"},
                     .has_weight = true});
  series_.push_back({.role = Series::Role::kAsyncSlices,
                     .name = kAsyncSlicesEvent,
                     .metric = {MetricKind::kDuration, "async_self_time"},
                     .has_weight = true});
  if (workspace.catalog.info.has_main_samples) return;
  self_time_.emplace(
      Workspace{workspace.options, workspace.catalog, counted_by_markers_, workspace.pool, workspace.budget}, "firefox",
      [this](const SelfTime::Slice& slice) { add_slice(slice); });
  self_time_->bound_stacks([this] { tables_.forget_slice_stacks(); });
}

void Samples::add(const ChunkPtr& batch) {
  if (self_time_) named_slices_.add(batch, [this](const ChunkPtr& named) { lost_ends_.add(named); });
  // Records are added up only if there is nothing else.
  const bool wants_records = self_time_ && series_[kSliceSeries].events == 0;
  for (const Event& event : batch->events) {
    const bool is_record = event.kind == Kind::kInstant || (event.kind >= Kind::kSwitch && !event.has(Event::kDerived));
    if (event.kind == Kind::kSample || (is_record && wants_records)) add_event(event);
  }
}

// Async slices are added up only if threads have none.
void Samples::add_slices(const Chunk& batch) {
  for (const Event& event : batch.events) {
    if (!is_async(event.kind) || series_[kSliceSeries].events == 0) self_time_->add(event, slice_names_.of(event));
  }
}

void Samples::add_slice(const SelfTime::Slice& slice) {
  const uint32_t series = slice.is_async ? kAsyncSeries : kSliceSeries;
  ++series_[series].events;
  if (slice.end_ns <= slice.start_ns) return;
  const uint32_t stack = tables_.stack(self_time_->stacks(), slice.stack);
  spool_.add(run_of(slice.track, series).rows, EndedSlice{slice.start_ns, slice.end_ns, slice.self_ns, stack});
}

void Samples::add_event(const Event& event) {
  const Catalog& catalog = workspace_.catalog;
  const RecordType& type = catalog[event.type];
  Run& run = run_of(event.track, series_of(event));
  Series& series = series_[run.series];
  const bool is_sample = event.kind == Kind::kSample;
  const bool has_value = event.kind <= Kind::kInstant && event.has(Event::kHasValue);
  const int64_t weight = has_value ? event.signed_value() : 1;
  ++series.events;
  series.has_weight |= has_value && (is_sample || weight != 1);
  series.lacks_weights |= !has_value;
  series.total_weight = saturating_add(series.total_weight, weight);
  series.least_weight = std::min(series.least_weight, weight);
  series.greatest_weight = std::max(series.greatest_weight, weight);

  int64_t time_ns = event.time_ns;
  const int64_t last_end_ns = saturating_add(run.last_ns, run.length_ns);
  if (catalog.info.is_profile) {
    if (run.rows.size != 0) time_ns = last_end_ns;
    run.length_ns = std::max<int64_t>(0, drawn_length_ns(catalog, event));
    if (is_sample && series.events == 1) workspace_.losses.add(kInventedTimeline);
  } else {
    // The viewer draws a sample until the next. They jitter, so only a gap in which one is missing counts.
    if (run.length_ns > 0 && time_ns >= saturating_add(last_end_ns, run.length_ns))
      spool_.add(run.rows, Row{last_end_ns, 0, kNoIndex});
    const bool is_time = is_sample && has_value && !type.is_aggregate && unit_ns(type.metric);
    run.length_ns = is_time ? drawn_length_ns(catalog, event) : type.metric.interval_ns;
  }
  run.last_ns = time_ns;
  end_ns_ = std::max({end_ns_, time_ns, saturating_add(time_ns, run.length_ns)});
  spool_.add(run.rows, Row{time_ns, weight, stack_of(event, type)});
}

// The viewer leaves a sample without a stack out of its totals.
uint32_t Samples::stack_of(const Event& event, const RecordType& type) {
  const uint32_t stack = tables_.stack(event.stack());
  if (is_outside_managed_code(type)) return tables_.below(stack, kOutsideManagedCode);
  if (event.kind == Kind::kSample) return event.depth != 0 ? stack : tables_.below(stack, "[unknown]");
  if (event.depth != 0 && event.name_size == 0) return stack;
  const std::string_view name = event_name(workspace_.catalog, event);
  if (event.name_size != 0) return tables_.below(stack, workspace_.catalog[slice_names_.of(name, {1, 0})]);
  return tables_.below(stack, name.empty() ? type.source_name : name);
}

uint32_t Samples::series_of(const Event& event) {
  const bool is_sample = event.kind == Kind::kSample;
  uint32_t& known = type_series_[2 * index_of(event.type) + (is_sample ? 1 : 0)];
  if (known != 0) return known;
  Series series = series_of_type(workspace_.catalog[event.type], is_sample);
  const std::string key = fmt::format("{} {} {} {:?} {:?} {:?}", static_cast<int>(series.role), series.is_main,
                                      series.is_aggregate, series.name, series.metric.name, series.metric.unit);
  const auto [entry, is_new] = series_by_key_.emplace(key, static_cast<uint32_t>(series_.size()));
  if (is_new) series_.push_back(std::move(series));
  return known = entry->second;
}

Samples::Run& Samples::run_of(TrackId track, uint32_t series) {
  return runs_[track].try_emplace(series, Run{.series = series}).first->second;
}

void Samples::finish() {
  if (self_time_) {
    named_slices_.finish([this](const ChunkPtr& named) { lost_ends_.add(named); });
    lost_ends_.finish();
    self_time_->finish();
    self_time_.reset();
  }
  best_ = best_series(series_, workspace_.options);
  if (best_ == series_.size()) best_ = best_series(series_, FormatOptions());
}

Samples::Scale Samples::scale_of(const Series& series) const {
  const bool is_time = unit_ns(series.metric).has_value();
  const bool is_bytes = series.metric.kind == MetricKind::kBytes;
  // The viewer has units for these two, so they are weighed even if they all weigh the same.
  const bool has_unit = (is_time || is_bytes) && series.role != Series::Role::kRecords && !series.lacks_weights &&
                        weight_choice(workspace_.options) != WeightChoice::kCount;
  if (!has_unit && !is_of_slices(series) && measure_of(series, workspace_.options) == Measure::kCount)
    return Scale::kOnes;
  if (is_time) return Scale::kTime;
  return is_bytes ? Scale::kBytes : Scale::kPlain;
}

std::string Samples::title(const Run& run) const {
  const Series& series = series_[run.series];
  const bool is_evident = is_best(run) && scale_of(series) != Scale::kPlain && !series.is_aggregate;
  return is_evident ? std::string() : series.name;
}

int64_t Samples::interval_ns() const {
  const Series& series = series_[best_];
  if (is_of_slices(series)) return 1'000;
  if (series.metric.interval_ns > 0) return series.metric.interval_ns;
  const bool is_even = series.least_weight == series.greatest_weight && series.least_weight > 0;
  return is_even && series.metric.kind == MetricKind::kDuration && !series.lacks_weights
             ? saturating_mul(series.least_weight, unit_ns(series.metric).value_or(1))
             : 1'000'000;
}

std::optional<ShownWeight> Samples::shown_weight() const {
  const Series& series = series_[best_];
  if (series.events == 0) return std::nullopt;
  const Scale scale = scale_of(series);
  if (scale == Scale::kTime) return ShownWeight{series.name, "milliseconds"};
  return shown_weight_of(series, scale == Scale::kOnes ? Measure::kCount : Measure::kWeight, workspace_.options);
}

// Makes a row for each stretch between two edges of slices, the latest first. Seen from the end, a slice comes before
// its children. Its earliest row takes what is left of its self time, so totals hold also where slices overlap.
Spool::List Samples::lay_out(const Spool::List& slices) {
  Spool::List rows;
  std::vector<EndedSlice> open;
  int64_t until_ns = kInt64Max;
  const auto add_row = [&](int64_t time_ns, int64_t weight, uint64_t stack) {
    if (time_ns >= until_ns && weight == 0) return;
    until_ns = std::min(until_ns, time_ns);
    spool_.add(rows, Row{until_ns, weight, stack});
  };
  const auto close_from = [&](int64_t time_ns) {
    for (; !open.empty() && (open.back().start_ns >= time_ns || open.size() > kMaxStackDepth); open.pop_back())
      add_row(open.back().start_ns, open.back().self_ns, open.back().stack);
  };
  spool_.for_each_backwards<EndedSlice>(slices, [&](const EndedSlice& slice) {
    close_from(slice.end_ns);
    if (open.empty()) {
      add_row(slice.end_ns, 0, kNoIndex);
    } else {
      EndedSlice& parent = open.back();
      const int64_t weight = std::max<int64_t>(0, std::min(saturating_sub(until_ns, slice.end_ns), parent.self_ns));
      parent.self_ns -= weight;
      add_row(slice.end_ns, weight, parent.stack);
    }
    open.push_back(slice);
  });
  close_from(kInt64Min);
  Spool::List forwards;
  spool_.for_each_backwards<Row>(rows, [&](const Row& row) { spool_.add(forwards, row); });
  return forwards;
}

void Samples::describe(JsonOut& out, const Series& series) const {
  namespace own = firefox_schema;
  out.raw(fmt::format("\"{}\":{{", own::kOwnKey));
  const Scale scale = scale_of(series);
  const bool is_even = !series.lacks_weights && series.least_weight == series.greatest_weight;
  const bool has_metric = scale != Scale::kOnes || is_even;
  const int64_t unit = unit_ns(series.metric).value_or(1);
  out.text(own::kEvent, series.name);
  out.text(own::kMetric, has_metric ? series.metric.name : "samples");
  out.text(own::kUnit, !has_metric              ? "count"
                       : unit_ns(series.metric) ? "nanoseconds"
                                                : unit_of(series, Measure::kWeight, workspace_.options));
  if (scale == Scale::kOnes && is_even) out.plain(own::kPeriod, saturating_mul(series.least_weight, unit));
  out.plain(own::kIsMain, series.is_main);
  out.plain(own::kIsOffCpu, series.is_waiting());
  out.plain(own::kIsAggregate, series.is_aggregate);
  out.plain(own::kRepeatsMarkers, repeats_markers(series));
  out.close('}');
}

void Samples::write(JsonOut& out, const Run* run, int64_t start_ns) {
  if (run == nullptr)
    return out.raw(R"("samples":{"weightType":"samples","weight":null,"stack":[],"time":[],"length":0},)");
  const Series& series = series_[run->series];
  const Scale scale = scale_of(series);
  const int64_t unit = unit_ns(series.metric).value_or(1);
  const Spool::List rows = is_of_slices(series) ? lay_out(run->rows) : run->rows;
  describe(out, series);
  out.raw(R"("samples":{)");
  out.text("weightType", scale == Scale::kTime ? "tracing-ms" : scale == Scale::kBytes ? "bytes" : "samples");
  out.column<Row>("weight", rows, [&](char* to, const Row& row) {
    if (scale == Scale::kOnes) return store(to, row.stack == kNoIndex ? '0' : '1');
    return scale == Scale::kTime ? store_milliseconds(to, saturating_mul(row.weight, unit))
                                 : store_signed(to, row.weight);
  });
  out.column<Row>("stack", rows,
                  [](char* to, const Row& row) { return store_index(to, static_cast<uint32_t>(row.stack)); });
  int64_t last_ns = start_ns;
  out.column<Row>("timeDeltas", rows, [&](char* to, const Row& row) {
    return store_milliseconds(to, saturating_sub(row.time_ns, std::exchange(last_ns, row.time_ns)));
  });
  // The height of the thread's graph.
  if (scale == Scale::kTime && series.is_main && series.metric.name == "cpu" && !series.is_aggregate) {
    out.column<Row>("threadCPUDelta", rows,
                    [&](char* to, const Row& row) { return store_signed(to, saturating_mul(row.weight, unit)); });
  }
  out.close_table(rows.size);
}

}  // namespace traceconv::firefox_writer
