#include "writers/perfetto/profile_slices.h"

#include <algorithm>

#include "converter/analysis/names.h"

namespace traceconv::perfetto_writer {
namespace {

constexpr LossKind kInventedTimeline{"perfetto.invented_timeline",
                                     "the timeline is invented: samples without a time were laid out by weight",
                                     Severity::kNote};
constexpr LossKind kNegativeSample{"perfetto.negative_sample", "dropped samples whose weight is below zero"};

// How long one unit of the metric is drawn. What is no time takes a microsecond.
int64_t drawn_unit_ns(const Metric& metric) {
  if (metric.unit == "seconds") return 1'000'000'000;
  if (metric.unit == "milliseconds") return 1'000'000;
  return metric.kind == MetricKind::kDuration && metric.unit != "microseconds" ? 1 : 1000;
}

}  // namespace

void ProfileSlices::add(const Event& sample) {
  const int64_t weight = sample.has(Event::kHasValue) ? sample.signed_value() : 1;
  if (weight < 0) return void(++negative_);
  ++samples_;
  if (weight == 0) return;
  Row& row = row_of(sample);
  name_stack(sample);
  const size_t shared = std::ranges::mismatch(names_, row.open).in1 - names_.begin();
  close_to(row, shared);
  for (size_t i = shared; i < names_.size(); ++i) {
    sink_.add({.form = Step::Form::kBegin, .name = names_[i], .time_ns = row.time_ns, .track_uuid = row.uuid});
  }
  row.open.swap(names_);
  row.time_ns =
      saturating_add(row.time_ns, saturating_mul(weight, drawn_unit_ns(workspace_.catalog[sample.type].metric)));
}

ProfileSlices::Row& ProfileSlices::row_of(const Event& sample) {
  const auto added = row_indexes_.try_emplace({sample.type, sample.track}, rows_.size());
  if (added.second) {
    const bool is_global = workspace_.catalog[sample.track].kind == TrackKind::kGlobal;
    const uint64_t parent = is_global ? 0 : descriptors_.seat(sample.track).uuid;
    rows_.push_back({descriptors_.add_track(parent, workspace_.catalog[sample.type].source_name)});
  }
  return rows_[added.first->second];
}

void ProfileSlices::name_stack(const Event& sample) {
  Catalog& catalog = workspace_.catalog;
  names_.clear();
  for (const FrameId id : sample.stack()) {
    const Frame& frame = catalog[id];
    if (frame.symbol() == SymbolId::kNone) {
      names_.push_back(catalog.intern(unnamed_frame_name(catalog, frame)));
      continue;
    }
    for (const Line& line : catalog[frame.symbol()].shown(with_debug_info_)) names_.push_back(line.function);
  }
  if (names_.empty()) names_.push_back(catalog.intern("[no stack]"));
  std::ranges::reverse(names_);
}

void ProfileSlices::close_to(Row& row, size_t depth) {
  for (; row.open.size() > depth; row.open.pop_back()) {
    sink_.add({.form = Step::Form::kEnd, .time_ns = row.time_ns, .track_uuid = row.uuid});
  }
}

void ProfileSlices::finish() {
  for (Row& row : rows_) close_to(row, 0);
  workspace_.losses.add(kInventedTimeline, samples_);
  workspace_.losses.add(kNegativeSample, negative_);
}

}  // namespace traceconv::perfetto_writer
