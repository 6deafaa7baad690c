#include "readers/speedscope/measures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "converter/ir/conventions.h"
#include "readers/speedscope/losses.h"

namespace traceconv::speedscope {
namespace {

Metric metric_of(std::string_view unit) {
  if (unit == "bytes") return {MetricKind::kBytes, "space", "bytes"};
  if (unit == "nanoseconds" || unit_ns({.unit = std::string(unit)}))
    return {MetricKind::kDuration, "time", std::string(unit)};
  return {MetricKind::kCount, "samples", "count"};
}

// The unit that makes the values of all parts without one whole, as far as their sum stays exact in a viewer.
ScaledUnit unit_for_counts(const Document& document, const Catalog& catalog) {
  size_t unit = 0;
  double total = 0;
  const auto refine = [&unit](double value) {
    while (unit + 1 < std::size(kScaledUnits) && !is_whole_at(value, kScaledUnits[unit].scale)) ++unit;
  };
  Buffer scratch;
  for (const Part& part : document.parts) {
    if (metric_of(catalog[part.unit.value_or(StringId::kNone)]).kind != MetricKind::kCount) continue;
    json::ColumnCursor weights(document.columns, part.weights);
    for (uint64_t i = 0; i < part.weights.rows; ++i) {
      const double weight = weights.number();
      if (std::isnan(weight)) continue;
      refine(weight);
      total += std::fabs(weight);
    }
    double last = 0;
    for (size_t block = part.first_block; block != part.block_limit; ++block) {
      for_each_event(document, block, scratch, [&](const FrameEvent& event) {
        refine(event.at);
        last = std::max(last, std::fabs(event.at));
      });
    }
    total += last;
  }
  while (unit > 0 && total * static_cast<double>(kScaledUnits[unit].scale) > 0x1p53) --unit;
  return kScaledUnits[unit];
}

}  // namespace

bool is_whole_at(double value, int64_t scale) {
  const double scaled = value * static_cast<double>(scale);
  return std::fabs(scaled - std::round(scaled)) <= std::fabs(scaled) * 1e-14;
}

std::vector<Measure> choose_measures(const Document& document, TraceBuilder& trace, std::string_view file) {
  constexpr size_t kMaxTypes = 1024;
  Catalog& catalog = trace.catalog;
  const ScaledUnit count_unit = unit_for_counts(document, catalog);
  if (count_unit.scale != 1) trace.losses.add(kScaledWeights, {file, 0}, 1, fmt::format("by {}", count_unit.scale));

  std::vector<Measure> measures(document.parts.size());
  std::optional<Metric> main;
  const auto choose = [&](size_t index) {
    const Part& part = document.parts[index];
    Metric metric = metric_of(catalog[part.unit.value_or(StringId::kNone)]);
    Measure& measure = measures[index];
    measure.is_time = metric.kind == MetricKind::kDuration;
    measure.scale = unit_ns(metric).value_or(metric.kind == MetricKind::kCount ? count_unit.scale : 1);
    if (has_slices(part, measure)) {
      measure.type = catalog.intern(RecordType{.source_name = "frame"});
      return;
    }
    if (part.samples.rows == 0 && !part.has_events()) return;
    if (metric.kind != MetricKind::kBytes) metric.unit = measure.is_time ? "nanoseconds" : count_unit.name;
    if (part.event != StringId::kNone) metric.name = catalog[part.event];
    if (!main) main = metric;
    measure.type = catalog.intern(RecordType{.name = metric.name,
                                             .source_name = metric.name,
                                             .metric = metric,
                                             .is_main = metric.name == main->name && metric.unit == main->unit,
                                             .is_aggregate = !measure.is_time});
    catalog.info.list_sample_type(measure.type);
    if (catalog.info.sample_types.size() > kMaxTypes)
      throw InputError(file, "its profiles measure more than 1024 kinds of event");
  };
  if (static_cast<uint64_t>(document.active_part) < measures.size()) choose(static_cast<size_t>(document.active_part));
  for (size_t i = 0; i < measures.size(); ++i) choose(i);
  return measures;
}

}  // namespace traceconv::speedscope
