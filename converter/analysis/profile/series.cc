#include "converter/analysis/profile/series.h"

#include <algorithm>
#include <tuple>

#include "converter/base/text/text.h"
#include "converter/ir/conventions.h"
#include "converter/ir/spans.h"

namespace traceconv {
namespace {

bool fits_weight(const Series& series, const FormatOptions& options) {
  const bool is_named = series.is_aggregate && series.name == options.weight;
  switch (weight_choice(options)) {
    case WeightChoice::kDefault:
      return true;
    case WeightChoice::kCount:
      return !series.is_aggregate || series.metric.unit == "count";
    case WeightChoice::kPeriod:
      return series.has_weight || series.role == Series::Role::kRecords;
    case WeightChoice::kOffCpu:
      return series.is_waiting() || is_named;
    case WeightChoice::kField:
      return series.has_field || is_named;
  }
  return false;
}

}  // namespace

bool Series::operator==(const Series& other) const {
  const auto identity = [](const Series& s) {
    return std::tie(s.role, s.name, s.metric.name, s.metric.unit, s.is_main, s.is_aggregate);
  };
  return identity(*this) == identity(other);
}

void Series::include_weights(const Series& other) {
  lacks_weights |= other.lacks_weights;
  least_weight = std::min(least_weight, other.least_weight);
  greatest_weight = std::max(greatest_weight, other.greatest_weight);
}

size_t best_series(const std::vector<Series>& series, const FormatOptions& options) {
  // Of equal roles the first samples are best, as they are to perf, and otherwise the most frequent events.
  const auto rank = [&](const Series& s) {
    const uint64_t events = s.role == Series::Role::kSamples ? 0 : s.events;
    const bool is_blank = s.is_aggregate && s.total_weight == 0;
    return std::tuple(s.events == 0 && !s.is_aggregate, s.only_names_code, !fits_weight(s, options), is_blank,
                      !s.is_main, s.name == kSpanEvent, s.role, ~events);
  };
  size_t best = 0;
  for (size_t i = 1; i < series.size(); ++i) {
    if (rank(series[i]) < rank(series[best])) best = i;
  }
  const bool must_fit = weight_choice(options) >= WeightChoice::kOffCpu;
  return series.empty() || (must_fit && !fits_weight(series[best], options)) ? series.size() : best;
}

Measure measure_of(const Series& series, const FormatOptions& options) {
  if (series.is_aggregate) return Measure::kWeight;
  if (series.has_field) return Measure::kField;
  const WeightChoice choice = weight_choice(options);
  if (!series.has_weight || choice == WeightChoice::kCount) return Measure::kCount;
  if (choice == WeightChoice::kPeriod ||
      (series.role != Series::Role::kSamples && series.role != Series::Role::kRecords))
    return Measure::kWeight;
  return series.least_weight < series.greatest_weight && !series.lacks_weights ? Measure::kWeight : Measure::kCount;
}

std::string unit_of(const Series& series, Measure measure, const FormatOptions& options) {
  if (measure == Measure::kCount) return "count";
  if (measure == Measure::kField) {
    if (series.field_scale != 1)
      return std::string(std::ranges::find(kScaledUnits, series.field_scale, &ScaledUnit::scale)->name);
    return to_lower(options.weight).find("bytes") != std::string::npos ? "bytes" : "count";
  }
  if (!series.metric.unit.empty() || series.is_aggregate) return series.metric.unit;
  if (series.metric.kind == MetricKind::kDuration) return "nanoseconds";
  return series.metric.kind == MetricKind::kBytes ? "bytes" : "count";
}

ShownWeight shown_weight_of(const Series& series, Measure measure, const FormatOptions& options) {
  ShownWeight shown{series.role == Series::Role::kOffCpu ? "off-CPU time" : series.name,
                    unit_of(series, measure, options)};
  if (measure == Measure::kField) shown.event += ": " + options.weight;
  if (measure == Measure::kField && shown.unit == "count") shown = {series.name, options.weight};
  if (measure == Measure::kCount) shown.unit = series.role == Series::Role::kSamples ? "samples" : "events";
  return shown;
}

}  // namespace traceconv
