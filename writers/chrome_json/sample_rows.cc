#include "writers/chrome_json/sample_rows.h"

#include <algorithm>

#include "converter/analysis/profile/weight.h"
#include "converter/ir/dotnet_events.h"
#include "writers/chrome_json/viewer_times.h"

namespace traceconv::chrome_json_writer {
namespace {

constexpr LossKind kSamplesAsSlices{"chrome_json.samples_as_slices", "samples were merged into slices",
                                    Severity::kNote};
constexpr LossKind kInventedTimeline{"chrome_json.invented_timeline",
                                     "the timeline is invented: samples without a time were laid out by weight",
                                     Severity::kNote};
constexpr LossKind kUnevenWeights{
    "chrome_json.uneven_weights",
    "slices show the time of samples, whose weights give other shares; a .pprof or .html output has those"};
constexpr LossKind kTooShort{"chrome_json.short_sample", "samples that weigh less than 125 ns may not be drawn"};
constexpr LossKind kNegativeWeight{"chrome_json.negative_weight", "dropped samples whose weight is below zero"};

// No profiler in use samples less often than this, so a longer gap is idle time.
constexpr int64_t kLongestIntervalNs = 20'000'000;
constexpr int64_t kLongestDelayNs = 1'000'000'000;
// How many of its own lengths a sample may be drawn late, so that those before it keep theirs.
constexpr int64_t kLongestLag = 4;

// Cycles at a frequency stand for time: a sample of the mean weight lasts one interval.
std::optional<int64_t> weight_as_time(const Metric& metric, const Event& sample, bool wants_counts) {
  if (!sample.has(Event::kHasValue) || sample.signed_value() < 0) return std::nullopt;
  if (metric.kind == MetricKind::kDuration) return saturating_mul(sample.signed_value(), unit_ns(metric).value_or(1));
  if (wants_counts || metric.interval_ns <= 0 || metric.mean_weight <= 0) return std::nullopt;
  return saturating_mul(sample.signed_value(), metric.interval_ns) / metric.mean_weight;
}

std::string_view name_of_samples(const RecordType& type) {
  if (!type.name.empty()) return type.name;
  return type.metric.name.empty() ? std::string_view("sample") : type.metric.name;
}

// .NET's sampler sees a thread inside or outside managed code. Both make one timeline.
bool are_one_sampler(const RecordType& a, const RecordType& b) {
  return is_thread_sample(a) && is_thread_sample(b) && a.is_off_cpu != b.is_off_cpu;
}

}  // namespace

void IntervalGuess::add_gap(int64_t gap_ns) {
  if (gap_ns <= 0 || gap_ns > kLongestIntervalNs) return;
  gaps_ns_[count_++ % gaps_ns_.size()] = gap_ns;
  if (count_ > gaps_ns_.size() && count_ % 16 != 0) return;
  auto sorted = gaps_ns_;
  const auto known = static_cast<ptrdiff_t>(std::min<uint64_t>(count_, sorted.size()));
  std::nth_element(sorted.begin(), sorted.begin() + known / 3, sorted.begin() + known);
  interval_ns_ = std::max(sorted[known / 3], kExactNs);
}

SampleRows::SampleRows(const Workspace& workspace, Seats& seats, Pages& pages)
    : catalog_(workspace.catalog),
      waiting_(workspace.catalog.intern(kOutsideManagedCode)),
      wants_counts_(weight_choice(workspace.options) == WeightChoice::kCount),
      losses_(workspace.losses),
      seats_(seats),
      pages_(pages),
      slices_(workspace) {}

void SampleRows::add(const Event& sample) {
  ++samples_;
  Run& run = run_of(sample);
  if (!run.seat) take_seat(run, sample.time_ns);
  catalog_.info.is_profile ? add_by_weight(run, sample) : add_timed(run, sample);
  const int64_t weight_ns = run.length_ns.value_or(0);
  weights_ns_ = saturating_add(weights_ns_, weight_ns);
  if (weight_ns > 0 && weight_ns < kExactNs) short_.add(weight_ns);
}

SampleRows::Run& SampleRows::run_of(const Event& sample) {
  PagedVector<Run*>& runs = tracks_[sample.track].runs;
  for (Run* run : runs) {
    if (run->type == sample.type || run->other_type == sample.type) return *run;
  }
  Run run{.track = sample.track, .type = sample.type};
  for (const TypeId other : catalog_.info.sample_types) {
    if (!catalog_.info.is_profile && are_one_sampler(catalog_[sample.type], catalog_[other])) run.other_type = other;
  }
  if (catalog_[run.other_type].is_main) std::swap(run.type, run.other_type);
  return *runs.emplace_back(&runs_.push_back(std::move(run)));
}

void SampleRows::take_seat(Run& run, int64_t time_ns) {
  const TrackState& track = tracks_[run.track];
  const RecordType& type = catalog_[run.type];
  const bool is_taken =
      track.has_slices || std::any_of(track.runs.begin(), track.runs.end(), [](Run* r) { return r->has_own_seat; });
  run.has_own_seat = type.is_main && !is_taken && catalog_[run.track].kind == TrackKind::kThread;
  run.seat = run.has_own_seat ? seats_.of(run.track)
                              : seats_.add_lane(run.track, std::string(name_of_samples(type)) + " samples");
  if (!run.has_own_seat) return;
  Run* before = std::exchange(seated_[{run.seat->pid, run.seat->tid}], &run);
  if (before == nullptr || before == &run || !before->has_own_seat) return;
  run.last_ns = std::max(time_ns, before->last_ns.value_or(time_ns));
  run.length_ns = 0;
  leave_seat(*before, *run.last_ns);
}

void SampleRows::leave_seat(Run& run, int64_t time_ns) {
  if (!std::exchange(run.has_own_seat, false)) return;
  if (run.last_ns) close_to(run, 0, std::min(time_ns, saturating_add(*run.last_ns, length_of_last(run))));
  run.seat.reset();
}

void SampleRows::move_to_lanes(TrackId track, int64_t time_ns) {
  tracks_[track].has_slices = true;
  for (Run* run : tracks_[track].runs) leave_seat(*run, time_ns);
}

int64_t SampleRows::length_of_last(const Run& run) {
  return run.length_ns ? *run.length_ns : guesses_[run.type].interval_ns();
}

void SampleRows::add_timed(Run& run, const Event& sample) {
  const std::optional<int64_t> weight_ns = weight_as_time(catalog_[run.type].metric, sample, wants_counts_);
  if (!weight_ns) spread_.add(sample);
  // A wall-clock sampler misses no thread, so to it a short gap only means that it was late itself.
  const bool is_wall_clock = run.other_type != TypeId::kNone;
  int64_t time_ns = std::max(sample.time_ns, run.last_ns.value_or(kInt64Min));
  if (run.last_ns && run.length_ns && weight_ns && !is_wall_clock) {
    time_ns = follow_weight(run, sample.time_ns, *weight_ns);
  } else if (run.last_ns) {
    const int64_t gap_ns = saturating_sub(sample.time_ns, *run.last_ns);
    if (!run.length_ns) guesses_[run.type].add_gap(gap_ns);
    // Samples jitter, so only a gap in which one is missing counts.
    const int64_t length_ns = length_of_last(run);
    if (gap_ns > 0 && gap_ns / 2 >= length_ns && (!is_wall_clock || gap_ns > kLongestDelayNs))
      close_to(run, 0, *run.last_ns + length_ns);
  }
  set_stack(run, sample, time_ns);
  run.length_ns = weight_ns;
  run.last_ns = time_ns;
}

// Where to draw a sample so that the one before it lasts as long as it weighs, whatever the jitter between them.
int64_t SampleRows::follow_weight(Run& run, int64_t time_ns, int64_t length_ns) {
  const int64_t due_ns = saturating_add(*run.last_ns, *run.length_ns);
  if (time_ns > due_ns) {
    if (saturating_sub(time_ns, due_ns) < std::min(length_ns, *run.length_ns)) return due_ns;
    close_to(run, 0, due_ns);
    return time_ns;
  }
  // Nothing is drawn beyond the batch, where a real slice may claim the thread.
  const int64_t latest_ns = std::min(horizon_ns_, saturating_add(time_ns, saturating_mul(length_ns, kLongestLag)));
  const int64_t start_ns = std::clamp(latest_ns, *run.last_ns, due_ns);
  if (start_ns != due_ns) cut_.add(due_ns - start_ns);
  return start_ns;
}

void SampleRows::add_by_weight(Run& run, const Event& sample) {
  const int64_t length_ns = drawn_length_ns(catalog_, sample);
  if (length_ns < 0) ++weightless_;
  if (length_ns <= 0) return;
  const int64_t time_ns = run.last_ns ? saturating_add(*run.last_ns, length_of_last(run)) : 0;
  set_stack(run, sample, time_ns);
  run.length_ns = length_ns;
  run.last_ns = time_ns;
}

void SampleRows::set_stack(Run& run, const Event& sample, int64_t time_ns) {
  time_ns = round_down(time_ns, kExactNs);
  const StringId stand_in = sample.depth == 0 ? catalog_.intern(name_of_samples(catalog_[run.type])) : StringId::kNone;
  const bool is_waiting = run.other_type != TypeId::kNone && catalog_[sample.type].is_off_cpu;
  const auto close = [&](size_t kept, std::span<const SampleSlices::Slice> entering) {
    // speedscope takes a begin before an end of the same time and name.
    const auto has_next_name = [&](const SampleSlices::Slice& slice) { return slice.name == entering.front().name; };
    const bool is_ambiguous =
        !entering.empty() && std::ranges::any_of(std::span(run.open).subspan(kept), has_next_name);
    close_to(run, kept, time_ns, is_ambiguous ? int16_t{-Line::kMaxNudge} : int16_t{0});
  };
  slices_.set_stack(run.open, sample.stack(), {stand_in, is_waiting ? waiting_ : StringId::kNone}, time_ns, close);
}

void SampleRows::close_to(Run& run, size_t depth, int64_t time_ns, int16_t nudge) {
  time_ns = round_down(time_ns, kExactNs);
  const auto add_line = [&](const Closed& closed) {
    pages_.add({.category = Line::Category::kSample,
                .end_nudge = closed.end_nudge,
                .seat = *run.seat,
                .name = catalog_[closed.name],
                .time_ns = closed.start_ns,
                .value = static_cast<uint64_t>(saturating_sub(closed.end_ns, closed.start_ns))});
  };
  while (run.open.size() > depth) {
    const SampleSlices::Slice slice = run.open.back();
    run.open.pop_back();
    const bool began_with_parent = !run.open.empty() && run.open.back().start_ns == slice.start_ns;
    // A slice without a length comes from two samples at one time, and would not be seen.
    if (time_ns > slice.start_ns) {
      const Closed closed{slice.name, slice.start_ns, time_ns, nudge};
      began_with_parent ? run.held.push_back(closed) : add_line(closed);
    }
    if (began_with_parent) continue;
    for (; !run.held.empty() && run.held.back().start_ns == slice.start_ns; run.held.pop_back()) {
      add_line(run.held.back());
    }
  }
}

void SampleRows::finish() {
  for (Run& run : runs_) {
    if (run.last_ns) close_to(run, 0, saturating_add(*run.last_ns, length_of_last(run)));
  }
  losses_.add(catalog_.info.is_profile ? kInventedTimeline : kSamplesAsSlices, samples_);
  // Jitter cuts a little off a few samples, and the first at a frequency weigh next to nothing. Neither moves a share.
  const auto if_notable = [&](const Undrawn& part) { return part.weight_ns > weights_ns_ / 100 ? part.samples : 0; };
  if (!wants_counts_) losses_.add(kUnevenWeights, spread_.uneven_samples() + if_notable(cut_));
  losses_.add(kTooShort, if_notable(short_));
  losses_.add(kNegativeWeight, weightless_);
}

}  // namespace traceconv::chrome_json_writer
