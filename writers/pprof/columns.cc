#include "writers/pprof/columns.h"

#include <algorithm>

namespace traceconv::pprof_writer {
namespace {

// The name that a column would like, and one for when that is taken.
std::pair<std::string, std::string> names_for(const Series& series, Measure measure, const FormatOptions& options) {
  const bool is_sample = series.role == Series::Role::kSamples || series.role == Series::Role::kWaitSamples;
  if (measure == Measure::kField) return {options.weight, series.name + "_" + options.weight};
  if (measure == Measure::kCount && !is_sample) return {series.name, series.name + "_count"};
  const std::string& metric = series.metric.name.empty() ? series.name : series.metric.name;
  if (measure == Measure::kWeight) return {metric, is_sample ? series.name : series.name + "_weight"};
  return {series.is_main ? "samples" : metric + "_samples", series.name + "_samples"};
}

// pprof picks a column by its name, so no two may share one.
std::string unused_name(const std::vector<Column>& columns, const std::pair<std::string, std::string>& names) {
  const auto is_taken = [&](const std::string& name) {
    return name.empty() || std::any_of(columns.begin(), columns.end(), [&](const Column& c) { return c.name == name; });
  };
  std::string name = is_taken(names.first) ? names.second : names.first;
  return is_taken(name) ? name + "_" + std::to_string(columns.size()) : name;
}

std::vector<Column>::iterator default_column(std::vector<Column>& columns, const std::vector<Series>& series,
                                             const FormatOptions& options) {
  const size_t best = best_series(series, options);
  const auto is_best = [best](const Column& column) { return column.series == best; };
  const auto first = std::find_if(columns.begin(), columns.end(), is_best);
  if (first == columns.end()) return first - 1;
  const bool wants_count = weight_choice(options) == WeightChoice::kCount ||
                           (weight_choice(options) == WeightChoice::kDefault && series[best].lacks_weights);
  return wants_count ? first : std::find_if_not(first, columns.end(), is_best) - 1;
}

}  // namespace

std::vector<Column> make_columns(const std::vector<Series>& series, const FormatOptions& options) {
  std::vector<Column> columns;
  for (uint32_t index = 0; index < series.size(); ++index) {
    const Series& one = series[index];
    const auto add = [&](Measure measure) {
      std::string name = unused_name(columns, names_for(one, measure, options));
      columns.push_back({std::move(name), unit_of(one, measure, options), index, measure});
    };
    if (!one.is_aggregate) add(Measure::kCount);
    if (one.has_weight) add(Measure::kWeight);
    if (one.has_field) add(Measure::kField);
  }
  if (columns.empty()) return {{"samples", "count"}};
  const uint32_t best = default_column(columns, series, options)->series;
  std::stable_partition(columns.begin(), columns.end(), [best](const Column& column) { return column.series != best; });
  const auto shown = default_column(columns, series, options);
  std::rotate(shown, shown + 1, columns.end());
  return columns;
}

}  // namespace traceconv::pprof_writer
