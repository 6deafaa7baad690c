// speedscope's own format: a profile for each track and event.
#include "writers/speedscope/format.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "writers/speedscope/timelines.h"
#include "writers/speedscope/totals.h"

namespace traceconv::speedscope_writer {
namespace {

constexpr LossKind kOtherEvent{"speedscope.other_event",
                               "left out events that are no samples or slices; choose with --event"};

class SpeedscopeWriter final : public Writer {
 public:
  SpeedscopeWriter(const Workspace& workspace, Output& output)
      : workspace_(workspace),
        output_(output),
        choice_(weight_choice(workspace.options)),
        timelines_(workspace),
        profile_(workspace, "speedscope", /*keeps_details=*/false) {}

  // A timeline can show only the events' own weights.
  void write(const ChunkPtr& batch) override {
    if (choice_ != WeightChoice::kDefault && choice_ != WeightChoice::kPeriod) return profile_.add(batch);
    named_slices_.add(batch, [this](const ChunkPtr& named) { share_out(named); });
  }

  void finish() override {
    named_slices_.finish([this](const ChunkPtr& named) { share_out(named); });
    timelines_.finish();
    profile_.finish();

    std::vector<Series> all = timelines_.series();
    const size_t timed = all.size();
    all.insert(all.end(), profile_.series().begin(), profile_.series().end());
    const FormatOptions& options = workspace_.options;
    const size_t best = best_series(all, options);
    std::vector<ShownSeries> shown;
    const bool shows_waits = best < all.size() && all[best].role == Series::Role::kOffCpu;
    for (size_t i = timed; i < all.size(); ++i) shown.push_back(choose(all[i], i == best, shows_waits));
    if (best < all.size())
      shown_ = shown_weight_of(all[best], best < timed ? Timelines::measure_of(all[best]) : shown[best - timed].measure,
                               options);

    Document document(workspace_, output_);
    timelines_.write(document, best);
    write_totals(workspace_, profile_, shown, document);
    document.finish();
  }

  std::optional<ShownWeight> shown_weight() const override { return shown_; }

 private:
  void share_out(const ChunkPtr& batch) {
    const auto rest = std::make_shared<Chunk>();
    for (const Event& event : batch->events) {
      if (!timelines_.add(event) && Profile::kCarries.has(event.kind)) rest->events.push_back(event);
    }
    timelines_.end_batch();
    if (rest->events.empty()) return;
    rest->borrow(batch);
    profile_.add(rest);
  }

  // Every kind of record on every thread would bury the profiles that matter. So beside samples and slices there is
  // only what was asked for, or else what folded stacks would show.
  ShownSeries choose(const Series& series, bool is_best, bool shows_waits) {
    const FormatOptions& options = workspace_.options;
    const bool is_made = series.role >= Series::Role::kOffCpu;
    const bool is_asked = is_made ? std::ranges::count(options.events, series.name) != 0 : !options.events.empty();
    bool is_shown = series.role < Series::Role::kRecords || is_asked;
    if (choice_ == WeightChoice::kOffCpu) is_shown = series.is_waiting();
    if (choice_ == WeightChoice::kField) is_shown = series.has_field;
    is_shown |= is_best;
    const bool is_missed = !is_shown && !series.only_names_code && series.role != Series::Role::kOffCpu &&
                           !(series.is_switches && shows_waits);
    if (is_missed) workspace_.losses.add_named(kOtherEvent, series.name, series.events);
    return {is_shown, is_best, measure_of(series, options)};
  }

  Workspace workspace_;
  Output& output_;
  const WeightChoice choice_;
  ProfileSlices named_slices_{workspace_.catalog};
  Timelines timelines_;
  Profile profile_;
  std::optional<ShownWeight> shown_;
};

}  // namespace

WriterFormat writer_format() {
  return {
      .name = "speedscope",
      .summary = "speedscope's JSON, with the samples and slices of each thread in their order",
      .viewer = "speedscope.app",
      .extensions = {".speedscope.json"},
      .carries = Profile::kCarries,
      .needs = Profile::needs,
      .open = [](const Workspace& workspace,
                 Output& output) { return std::make_unique<SpeedscopeWriter>(workspace, output); },
  };
}

}  // namespace traceconv::speedscope_writer
