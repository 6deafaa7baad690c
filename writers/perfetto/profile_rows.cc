#include "writers/perfetto/profile_rows.h"

namespace traceconv::perfetto_writer {
namespace {

constexpr LossKind kInventedTimeline{"perfetto.invented_timeline",
                                     "the timeline is invented: samples without a time were laid out by weight",
                                     Severity::kNote};
constexpr LossKind kNegativeSample{"perfetto.negative_sample", "dropped samples whose weight is below zero"};

}  // namespace

void ProfileRows::add(const Event& sample) {
  const int64_t length_ns = drawn_length_ns(workspace_.catalog, sample);
  if (length_ns < 0) return void(++negative_);
  ++samples_;
  if (length_ns == 0) return;
  Row& row = row_of(sample);
  const auto draw = [&](size_t kept, std::span<const SampleSlices::Slice> entering) {
    close_to(row, kept);
    for (const SampleSlices::Slice& slice : entering)
      sink_.add({.form = Step::Form::kBegin, .name = slice.name, .time_ns = row.time_ns, .track_uuid = row.uuid});
  };
  const StringId stand_in = sample.depth == 0 ? workspace_.catalog.intern("[no stack]") : StringId::kNone;
  slices_.set_stack(row.open, sample.stack(), {stand_in}, row.time_ns, draw);
  row.time_ns = saturating_add(row.time_ns, length_ns);
}

ProfileRows::Row& ProfileRows::row_of(const Event& sample) {
  const auto added = row_indexes_.try_emplace({sample.type, sample.track}, rows_.size());
  if (added.second) {
    const bool is_global = workspace_.catalog[sample.track].kind == TrackKind::kGlobal;
    const uint64_t parent = is_global ? 0 : descriptors_.seat(sample.track).uuid;
    rows_.push_back({descriptors_.add_track(parent, workspace_.catalog[sample.type].source_name)});
  }
  return rows_[added.first->second];
}

void ProfileRows::close_to(Row& row, size_t depth) {
  for (; row.open.size() > depth; row.open.pop_back()) {
    sink_.add({.form = Step::Form::kEnd, .time_ns = row.time_ns, .track_uuid = row.uuid});
  }
}

void ProfileRows::finish() {
  for (Row& row : rows_) close_to(row, 0);
  workspace_.losses.add(kInventedTimeline, samples_);
  workspace_.losses.add(kNegativeSample, negative_);
}

}  // namespace traceconv::perfetto_writer
