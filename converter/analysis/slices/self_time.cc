#include "converter/analysis/slices/self_time.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <queue>
#include <string>
#include <tuple>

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
        charge_(workspace.budget, "open slices and distinct stacks of slices") {}

  void add(const Event& event, StringId name) {
    if (event.time_ns > now_ns_) advance_to(event.time_ns);
    if (!SliceNames::is_slice(event.kind)) return;
    if (event.has(Event::kSummary)) {
      ++summaries_;
    } else if (event.kind == Kind::kComplete) {
      add_complete(event, name);
    } else if (event.kind == Kind::kBegin || event.kind == Kind::kAsyncBegin) {
      if (event.kind == Kind::kBegin || !spans_.begin(event, name)) add_begin(event, name);
    } else if (event.kind == Kind::kEnd || !spans_.end(event)) {
      add_end(event, name);
    }
  }

  void finish() {
    if (last_end_ns_ > now_ns_) advance_to(last_end_ns_);
    take_steps();
    end_unfinished();
    nesting.settle();
    unmatched_ends_.report(losses_, format_ + ".unmatched_end");
    losses_.add({format_ + ".summary_slice", "skipped slices that only add up others, or overlap them without a length",
                 Severity::kNote},
                summaries_);
    losses_.add({format_ + ".deep_slice", "slices are nested too deeply, so an ancestor has their time"},
                nesting.too_deep() + spans_.too_deep());
  }

  SliceNesting nesting;

 private:
  // The starts of one moment are held back to be ordered, but no more than this many.
  static constexpr size_t kMaxSteps = 1 << 16;

  struct Step {
    enum class Action : uint8_t { kBegin, kEnd, kComplete };
    Action action;
    uint32_t slice;
    uint32_t lane;
    uint32_t position;
  };

  struct KnownEnd {
    int64_t time_ns;
    uint64_t number;  // Of equal ends, the slice that started last comes first.
    uint32_t slice;
    bool operator<(const KnownEnd& other) const {
      return std::tie(other.time_ns, number) < std::tie(time_ns, other.number);
    }
  };

  uint32_t new_lane() {
    lanes_.emplace_back();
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

  uint32_t create(const Event& event, StringId name, uint32_t lane, int64_t end_ns) {
    return nesting.create(
        {now_ns_, end_ns, lane, name, event.track, event.kind == Kind::kAsyncBegin, event.kind == Kind::kComplete});
  }

  void add_complete(const Event& event, StringId name) {
    const int64_t end_ns = std::max(event.end_ns(), now_ns_);
    const uint32_t lane = track_lane(event.track);
    last_end_ns_ = std::max(last_end_ns_, end_ns);
    add_step(Step::Action::kComplete, create(event, name, lane, end_ns), lane);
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

  void add_step(Step::Action action, uint32_t slice, uint32_t lane) {
    steps_.push_back({action, slice, lane, static_cast<uint32_t>(steps_.size())});
    if (steps_.size() == kMaxSteps) take_steps();
  }

  void advance_to(int64_t time_ns) {
    if (!steps_.empty()) take_steps();
    spans_.settle();
    while (!known_ends_.empty() && known_ends_.top().time_ns <= time_ns) {
      const KnownEnd end = known_ends_.top();
      known_ends_.pop();
      if (end.time_ns > now_ns_) nesting.settle();
      now_ns_ = end.time_ns;
      nesting.end(end.slice, now_ns_);
    }
    if (time_ns > now_ns_) nesting.settle();
    now_ns_ = time_ns;
  }

  void take_steps() {
    if (steps_.size() > 1) put_longer_first();
    for (const Step& step : steps_) {
      if (step.action != Step::Action::kEnd) nesting.start(step.slice);
      if (step.action == Step::Action::kBegin) continue;
      const int64_t end_ns = nesting[step.slice].end_ns;
      if (step.action == Step::Action::kEnd || end_ns == now_ns_) {
        nesting.end(step.slice, now_ns_);
      } else {
        known_ends_.push({end_ns, ++completes_, step.slice});
      }
    }
    steps_.clear();
    constexpr size_t kLaneBytes = 96;  // With its first open slice, and its place in a table.
    charge_.set(nesting.memory() + nesting.stacks().memory() + lanes_.size() * kLaneBytes);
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

  void end_unfinished() {
    const std::string id = format_ + ".unfinished_slice";
    const LossKind unfinished{id, "slices never end; unless a slice around them did, they run to the end of the trace",
                              Severity::kNote};
    for (const StringId name : spans_.finish(now_ns_)) losses_.add_named(unfinished, catalog_[name]);
    for (OpenSlices<uint32_t>& lane : lanes_) {
      while (const std::optional<uint32_t> slice = lane.end_slice(StringId::kNone)) {
        losses_.add_named(unfinished, catalog_[nesting[*slice].name]);
        nesting.abandon(*slice, now_ns_);
      }
    }
  }

  SpanTime spans_;
  const Catalog& catalog_;
  Losses& losses_;
  std::string format_;
  MemoryCharge charge_;

  // A lane is a track, or an async key for as long as it has open slices.
  std::vector<OpenSlices<uint32_t>> lanes_;
  std::vector<uint32_t> spare_lanes_;
  IdMap<TrackId, std::optional<uint32_t>> track_lanes_;
  tsl::robin_map<uint64_t, uint32_t, NumberHash> async_lanes_;

  int64_t now_ns_ = kInt64Min;
  int64_t last_end_ns_ = kInt64Min;
  std::vector<Step> steps_;  // Of now_ns_.
  std::vector<Step> by_length_;
  std::priority_queue<KnownEnd> known_ends_;

  uint64_t completes_ = 0;
  StrayEnds unmatched_ends_;
  uint64_t summaries_ = 0;
};

SelfTime::SelfTime(const Workspace& workspace, std::string_view format, Sink sink)
    : state_(std::make_unique<State>(workspace, format, std::move(sink))) {}
SelfTime::~SelfTime() = default;

void SelfTime::add(const Event& event, StringId name) { state_->add(event, name); }
void SelfTime::finish() { state_->finish(); }
const SliceStacks& SelfTime::stacks() const { return state_->nesting.stacks(); }

}  // namespace traceconv
