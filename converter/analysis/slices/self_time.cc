#include "converter/analysis/slices/self_time.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <string>
#include <tuple>

#include "converter/analysis/slices/deferred_async.h"
#include "converter/analysis/slices/known_ends.h"
#include "converter/analysis/slices/lost_ends.h"
#include "converter/analysis/slices/open_slices.h"
#include "converter/analysis/slices/slice_names.h"
#include "converter/analysis/slices/slice_nesting.h"
#include "converter/analysis/slices/span_time.h"
#include "converter/analysis/slices/stray_ends.h"

namespace traceconv {

// Pairs begins with ends, and hands SliceNesting every start and end in the order in which they happen.
class SelfTime::State {
 public:
  State(const Workspace& workspace, std::string_view format, Sink sink)
      : nesting(sink),
        spans_(workspace, nesting.stacks(), std::move(sink)),
        catalog_(workspace.catalog),
        losses_(workspace.losses),
        format_(format),
        temp_dir_(workspace.options.temp_dir),
        charge_(workspace.budget, "open slices and distinct stacks of slices") {}

  [[gnu::always_inline]] void add(const Event& event, StringId name) {
    if (event.time_ns > now_ns_) advance_to(event.time_ns);
    if (!SliceNames::is_slice(event.kind)) return;
    if (event.has(Event::kSummary)) {
      ++summaries_;
    } else if (event.kind == Kind::kComplete) {
      add_complete(event, name);
    } else {
      add_edge(event, name);
    }
  }

  void finish() {
    const int64_t end_ns = std::max(now_ns_, last_end_ns_);
    end_all(end_ns);
    add_deferred(end_ns);
    unmatched_ends_.report(losses_, format_ + ".unmatched_end");
    losses_.add({format_ + ".summary_slice", "skipped slices that only add up others, or overlap them without a length",
                 Severity::kNote},
                summaries_);
    losses_.add({format_ + ".deep_slice", "slices are nested too deeply, so an ancestor has their time"},
                nesting.too_deep() + spans_.too_deep());
    losses_.add({format_ + ".lost_ends", "hundreds of a thread's slices never end, so each runs only up to the next",
                 Severity::kNote},
                lost_ends_);
  }

  SliceNesting nesting;
  std::function<void()> last_use_of_stacks;

 private:
  // The starts of one moment are held back to be ordered, but no more than this many.
  static constexpr size_t kMaxSteps = 1 << 16;
  static constexpr size_t kMaxNewStacks = 250'000;

  struct Step {
    enum class Action : uint8_t { kBegin, kEnd, kComplete };
    Action action = Action::kBegin;
    uint32_t slice = 0;
    uint32_t lane = 0;
    uint32_t position = 0;
  };

  uint32_t new_lane() {
    lanes_.push_back({});
    return static_cast<uint32_t>(lanes_.size() - 1);
  }

  uint32_t track_lane(TrackId track) {
    std::optional<uint32_t>& lane = track_lanes_[track];
    if (!lane) lane = new_lane();
    return *lane;
  }

  uint32_t async_lane(uint64_t key) {
    if (const auto found = async_lanes_.find(key); found != async_lanes_.end()) return found->second;
    if (spare_lanes_.empty()) spare_lanes_.push_back(new_lane());
    const uint32_t lane = async_lanes_[key] = spare_lanes_.back();
    spare_lanes_.pop_back();
    return lane;
  }

  [[gnu::always_inline]] uint32_t create(const Event& event, StringId name, uint32_t lane, int64_t end_ns) {
    return nesting.create(
        {now_ns_, end_ns, lane, name, event.track, event.kind == Kind::kAsyncBegin, event.kind == Kind::kComplete});
  }

  [[gnu::always_inline]] void add_complete(const Event& event, StringId name) {
    const int64_t end_ns = std::max(event.end_ns(), now_ns_);
    const uint32_t lane = track_lane(event.track);
    last_end_ns_ = std::max(last_end_ns_, end_ns);
    add_step(Step::Action::kComplete, create(event, name, lane, end_ns), lane);
  }

  [[gnu::noinline]] void add_edge(const Event& event, StringId name) {
    const bool is_async = event.kind >= Kind::kAsyncBegin;
    if (event.kind == Kind::kAsyncBegin && spans_.begin(event, name)) return tend_tables(1);
    if (event.kind == Kind::kAsyncEnd && spans_.end(event)) return;
    if (is_async && (deferred_ != nullptr || async_lanes_.size() >= kMaxOpenKeys) &&
        !async_lanes_.contains(event.value)) {
      if (deferred_ == nullptr) deferred_ = std::make_unique<DeferredAsync>(temp_dir_, deferred_level_);
      return deferred_->add(event, name);
    }
    if (event.kind == Kind::kBegin && event.has(LostEnds::kFollowsLostEnds)) end_lost(track_lane(event.track));
    event.kind == Kind::kBegin || event.kind == Kind::kAsyncBegin ? add_begin(event, name) : add_end(event, name);
  }

  void add_begin(const Event& event, StringId name) {
    const uint32_t lane = event.kind == Kind::kBegin ? track_lane(event.track) : async_lane(event.value);
    const uint32_t slice = create(event, name, lane, kInt64Max);
    lanes_[lane].begin_slice(name, slice);
    add_step(Step::Action::kBegin, slice, lane);
  }

  void add_end(const Event& event, StringId name) {
    const uint32_t lane = event.kind == Kind::kEnd ? track_lane(event.track) : async_lane(event.value);
    const std::optional<uint32_t> slice = lanes_[lane].end_slice(name);
    if (!slice) {
      unmatched_ends_.add(catalog_, event);
    } else if (nesting.is_started(*slice)) {
      nesting.end(*slice, now_ns_);
    } else {
      add_step(Step::Action::kEnd, *slice, lane);
    }
    if (event.kind == Kind::kAsyncEnd && lanes_[lane].empty()) {
      async_lanes_.erase(event.value);
      spare_lanes_.push_back(lane);
    }
  }

  [[gnu::always_inline]] void add_step(Step::Action action, uint32_t slice, uint32_t lane) {
    const auto position = static_cast<uint32_t>(steps_.size());
    Step& step = append_default(steps_);
    step.action = action;
    step.slice = slice;
    step.lane = lane;
    step.position = position;
    if (position + 1 == kMaxSteps) take_steps();
  }

  void advance_to(int64_t time_ns) {
    if (!steps_.empty()) take_steps();
    spans_.settle();
    known_ends_.take_until(time_ns, [this](int64_t end_ns, uint32_t slice) {
      if (end_ns > now_ns_) nesting.settle();
      now_ns_ = end_ns;
      nesting.end(slice, now_ns_);
    });
    if (time_ns > now_ns_) nesting.settle();
    now_ns_ = time_ns;
  }

  void take_steps() {
    if (steps_.size() > 1 && !is_in_order()) put_longer_first();
    for (const Step& step : steps_) {
      if (step.action != Step::Action::kEnd) nesting.start(step.slice);
      if (step.action == Step::Action::kBegin) continue;
      const int64_t end_ns = nesting[step.slice].end_ns;
      if (step.action == Step::Action::kEnd || end_ns == now_ns_) {
        nesting.end(step.slice, now_ns_);
      } else {
        known_ends_.add(end_ns, step.slice);
      }
    }
    tend_tables(steps_.size());
    steps_.clear();
  }

  void tend_tables(size_t steps) {
    constexpr size_t kStepsPerCharge = 256;
    constexpr size_t kLaneBytes = 96;  // With its first open slice, and its place in a table.
    uncharged_steps_ += steps;
    if (uncharged_steps_ < kStepsPerCharge) return;
    uncharged_steps_ = 0;
    if (last_use_of_stacks && nesting.stacks().nodes().size() >= most_stacks_) {
      last_use_of_stacks();
      nesting.forget_stacks(spans_.stacks_in_use());
      most_stacks_ = 2 * nesting.stacks().nodes().size() + kMaxNewStacks;
    }
    charge_.set(nesting.memory() + nesting.stacks().memory() + lanes_.size() * kLaneBytes);
  }

  // If so, put_longer_first() has nothing to do. It looks only for the usual cases.
  bool is_in_order() const {
    const auto must_sort = [this](const Step& a, const Step& b) {
      return a.lane > b.lane || (a.lane == b.lane && (a.action != Step::Action::kComplete || b.action != a.action ||
                                                      nesting[a.slice].end_ns < nesting[b.slice].end_ns));
    };
    return std::ranges::adjacent_find(steps_, must_sort) == steps_.end();
  }

  // On each lane, complete slices trade places by length. Begins, whose lengths are unknown, stay where they are.
  void put_longer_first() {
    std::sort(steps_.begin(), steps_.end(),
              [](const Step& a, const Step& b) { return std::tie(a.lane, a.position) < std::tie(b.lane, b.position); });
    const auto is_complete = [](const Step& step) { return step.action == Step::Action::kComplete; };
    by_length_.clear();
    std::copy_if(steps_.begin(), steps_.end(), std::back_inserter(by_length_), is_complete);
    std::sort(by_length_.begin(), by_length_.end(), [this](const Step& a, const Step& b) {
      return std::tie(a.lane, nesting[b.slice].end_ns, a.position) <
             std::tie(b.lane, nesting[a.slice].end_ns, b.position);
    });
    auto next = by_length_.begin();
    for (Step& step : steps_) {
      if (is_complete(step)) step = *next++;
    }
  }

  void count_unfinished(StringId name) {
    losses_.add_named(
        {unfinished_id_, "slices never end; unless a slice around them did, they run to the end of the trace",
         Severity::kNote},
        catalog_[name]);
  }

  // Ends the innermost open slice of a lane, whose own end never comes.
  void abandon(OpenSlices<uint32_t>& lane) {
    const uint32_t slice = lane.take(lane.entries().size() - 1);
    count_unfinished(nesting[slice].name);
    nesting.abandon(slice, now_ns_);
  }

  // It stops at a begin in which a complete slice is running.
  void end_lost(uint32_t lane) {
    take_steps();
    OpenSlices<uint32_t>& open = lanes_[lane];
    for (; !open.empty() && nesting.is_childless(open.entries().back().slice); ++lost_ends_) abandon(open);
  }

  void end_all(int64_t end_ns) {
    if (end_ns > now_ns_) advance_to(end_ns);
    take_steps();
    for (const StringId name : spans_.finish(now_ns_)) count_unfinished(name);
    for (OpenSlices<uint32_t>& lane : lanes_) {
      while (!lane.empty()) abandon(lane);
    }
    nesting.settle();
  }

  // Each part is a trace of its own, which ends when the whole does.
  void add_deferred(int64_t end_ns) {
    const std::unique_ptr<DeferredAsync> deferred = std::move(deferred_);
    for (size_t part = 0; deferred != nullptr && part < DeferredAsync::kParts; ++part) {
      lanes_ = {};
      spare_lanes_.clear();
      async_lanes_.clear();
      now_ns_ = kInt64Min;
      deferred_level_ = deferred->level() + 1;
      deferred->for_each(part, [this](const Event& event, StringId name) { add(event, name); });
      end_all(end_ns);
      add_deferred(end_ns);
    }
  }

  SpanTime spans_;
  const Catalog& catalog_;
  Losses& losses_;
  const std::string format_;
  const std::string unfinished_id_ = format_ + ".unfinished_slice";
  const std::string temp_dir_;
  MemoryCharge charge_;

  // A lane is a track, or an async key for as long as it has open slices.
  PagedArray<OpenSlices<uint32_t>> lanes_;
  std::vector<uint32_t> spare_lanes_;
  IdMap<TrackId, std::optional<uint32_t>> track_lanes_;
  tsl::robin_map<uint64_t, uint32_t, NumberHash> async_lanes_;
  std::unique_ptr<DeferredAsync> deferred_;
  uint32_t deferred_level_ = 0;

  int64_t now_ns_ = kInt64Min;
  int64_t last_end_ns_ = kInt64Min;
  std::vector<Step> steps_;  // Of now_ns_.
  std::vector<Step> by_length_;
  size_t uncharged_steps_ = 0;
  size_t most_stacks_ = kMaxNewStacks;
  KnownEnds known_ends_;

  uint64_t lost_ends_ = 0;
  StrayEnds unmatched_ends_;
  uint64_t summaries_ = 0;
};

SelfTime::SelfTime(const Workspace& workspace, std::string_view format, Sink sink)
    : state_(std::make_unique<State>(workspace, format, std::move(sink))) {}
SelfTime::~SelfTime() = default;

void SelfTime::add(const Event& event, StringId name) { state_->add(event, name); }
void SelfTime::add(std::span<const Event> events, std::span<const uint32_t> numbers, std::span<const StringId> names) {
  for (size_t i = 0; i < events.size(); ++i) state_->add(events[i], names[numbers[i]]);
}
void SelfTime::bound_stacks(std::function<void()> last_use) { state_->last_use_of_stacks = std::move(last_use); }
void SelfTime::finish() { state_->finish(); }
const SliceStacks& SelfTime::stacks() const { return state_->nesting.stacks(); }

}  // namespace traceconv
