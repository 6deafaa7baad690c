#include "writers/speedscope/timelines.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "converter/analysis/names.h"
#include "converter/analysis/profile/type_series.h"
#include "converter/ir/dotnet_events.h"

namespace traceconv::speedscope_writer {
namespace {

constexpr LossKind kSummarySlice{"speedscope.summary_slice",
                                 "skipped slices that only add up others, or overlap them without a length",
                                 Severity::kNote};
constexpr LossKind kLostEnd{"speedscope.lost_end", "slices that never end left their time to the one around them",
                            Severity::kNote};

}  // namespace

bool Timelines::add(const Event& event) {
  if (!first_ns_) first_ns_ = event.time_ns;
  last_ns_ = std::max(last_ns_, event.kind == Kind::kComplete ? event.end_ns() : event.time_ns);
  if (event.kind == Kind::kSample && !workspace_.catalog[event.type].is_aggregate) {
    add_sample(event);
  } else if (event.kind == Kind::kBegin || event.kind == Kind::kEnd || event.kind == Kind::kComplete) {
    event.has(Event::kSummary) ? void(++summaries_) : folder_.add(event);
  } else {
    return false;
  }
  return true;
}

// Its record is its weight, whether it is outside managed code, and its frames.
void Timelines::add_sample(const Event& sample) {
  const uint32_t index = series_of(sample.type);
  Series& series = series_[index];
  ++series.events;
  series.lacks_weights |= !sample.has(Event::kHasValue);
  record_.clear();
  record_.put_varint(zigzag(sample.signed_value()));
  record_.put(series.is_thread_samples && workspace_.catalog[sample.type].is_off_cpu);
  record_.append(bytes_of(sample.stack()));
  records_.add({row_of({sample.track, index, 0}), 0, record_.view()});
}

// Its record is its end and its name. A begin that outlasts its parent has lost its end, as in a profile.
void Timelines::on_slice(const FoldedSlice& slice) {
  if (slice.unfinished() && slice.lane != 0) return void(++lost_ends_);
  if (!slice_series_) {
    slice_series_ = series_keys_.add(kSlicesEvent).index;
    series_.push_back({.role = Series::Role::kSlices,
                       .name = kSlicesEvent,
                       .metric = {MetricKind::kDuration, "self_time"},
                       .has_weight = true});
  }
  ++series_[*slice_series_].events;
  record_.clear();
  record_.put(slice.unfinished() ? kInt64Max : slice.end_ns);
  record_.append(event_name(workspace_.catalog, *slice.event));
  records_.add({row_of({slice.event->track, *slice_series_, slice.lane}), slice.event->time_ns, record_.view()});
}

uint32_t Timelines::series_of(TypeId type) {
  std::optional<uint32_t>& known = type_series_[type];
  if (known) return *known;
  Series series = series_of_type(workspace_.catalog[type], /*is_sample=*/true);
  series.has_weight = true;
  Buffer key;
  key.put(series.role);
  key.put(series.is_main);
  for (const std::string* text : {&series.name, &series.metric.name, &series.metric.unit}) key.put_sized(*text);
  const StringIndex::Entry entry = series_keys_.add(key.view());
  if (entry.is_new) series_.push_back(std::move(series));
  return *(known = entry.index);
}

uint32_t Timelines::row_of(const Row& row) {
  const StringIndex::Entry entry = rows_.add(bytes_of(std::span(&row, 1)));
  if (entry.is_new) charge_.set(rows_.memory() + series_.size() * 2 * sizeof(Series));
  return entry.index;
}

void Timelines::finish() {
  folder_.finish();
  workspace_.losses.add(kSummarySlice, summaries_);
  workspace_.losses.add(kLostEnd, lost_ends_);
}

void Timelines::write(Document& document, size_t best_series) {
  std::optional<uint32_t> begun;
  records_.drain([&](const RecordSorter::Record& record) {
    const auto row = load<Row>(rows_[record.row].data());
    const Series& series = series_[row.series];
    const bool has_slices = row.series == slice_series_;
    if (std::exchange(begun, record.row) != record.row) {
      const Heading heading{row.track, row.lane, series.name, unit_of(series, measure_of(series), workspace_.options),
                            row.series == best_series};
      has_slices ? document.begin_slices(heading, first_ns_.value_or(0), last_ns_) : document.begin_samples(heading);
    }
    if (!has_slices) return write_sample(document, series, record.bytes);
    document.add_slice(record.bytes.substr(sizeof(int64_t)), record.time_ns, load<int64_t>(record.bytes.data()));
  });
}

// The viewer leaves a sample without frames out of its totals.
void Timelines::write_sample(Document& document, const Series& series, std::string_view record) {
  FrameTable& frames = document.frames();
  const char* at = record.data();
  const int64_t weight = unzigzag(load_trusted_varint(at));
  stack_.clear();
  if (*at++ != 0) stack_.push_back(frames.index_of_name(kOutsideManagedCode));
  for (; at != record.data() + record.size(); at += sizeof(FrameId)) frames.append(load<FrameId>(at), stack_);
  if (stack_.empty()) stack_.push_back(frames.index_of_name("[unknown]"));
  document.add_sample(stack_, series.lacks_weights ? 1 : weight);
}

}  // namespace traceconv::speedscope_writer
