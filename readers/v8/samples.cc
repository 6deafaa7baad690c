#include "readers/v8/samples.h"

#include <algorithm>
#include <vector>

#include "converter/ir/conventions.h"
#include "readers/common/chunk_filler.h"
#include "readers/common/json/numbers.h"
#include "readers/common/stacks/v8_profile.h"
#include "readers/v8/losses.h"

namespace traceconv::v8 {
namespace {

// Makes the rows of samples, and counts those that get none or lack frames.
class SampleRows {
 public:
  SampleRows(TraceBuilder& trace, const CallTree& tree)
      : trace_(trace),
        tree_(tree),
        idle_frame_(v8_frame(trace.catalog, "(idle)", {}, -1)),
        old_idle_frame_(v8_frame(trace.catalog, "(idle)", {}, 0)) {}

  bool is_idle(CallTree::Node leaf) {
    const FrameId frame = tree_.frame(leaf);
    if (frame != idle_frame_ && frame != old_idle_frame_) return false;
    ++idle_;
    return true;
  }

  void add(const Event& row, CallTree::Node leaf) {
    broken_ += tree_.stack_of(leaf, stack_) ? 0 : 1;
    trace_.add(row, {.stack = stack_});
  }

  [[gnu::always_inline]] void add(const Event& row, int64_t id, ChunkFiller& to) {
    const LentStacks::Stack* known = lent_.find(id);
    known != nullptr ? to.add_borrowing(row, *known) : add_new(row, id, to);
  }
  // What those rows borrow their stacks from.
  ChunkPtr lender() const { return lent_.lender(); }

  void finish() const {
    trace_.count("idle", idle_);
    trace_.losses.add(kIdle, idle_);
    trace_.losses.add(kUnknownFrame, broken_);
  }

 private:
  static constexpr size_t kLentFrames = size_t{4} << 20;

  // The first stacks are stored once, for all their rows. Those that lose frames are not, so that each row counts.
  void add_new(const Event& row, int64_t id, ChunkFiller& to) {
    const CallTree::Node leaf = tree_.find(id);
    if (is_idle(leaf)) return;
    const bool is_whole = tree_.stack_of(leaf, stack_);
    broken_ += is_whole ? 0 : 1;
    const LentStacks::Stack* lent = is_whole ? lent_.add(id, stack_) : nullptr;
    lent != nullptr ? to.add_borrowing(row, *lent) : to.add(row, {.stack = stack_});
  }

  TraceBuilder& trace_;
  const CallTree& tree_;
  FrameId idle_frame_;
  FrameId old_idle_frame_;  // Early versions count lines from 1, and give 0 for none.
  std::vector<FrameId> stack_;
  LentStacks lent_{kLentFrames};  // By the node's id.
  uint64_t idle_ = 0;
  uint64_t broken_ = 0;
};

// A worker changes its members while the ordered thread uses the memory beside them.
class alignas(64) TimedSamples {
 public:
  TimedSamples(TraceBuilder& trace, const CallTree& tree, const json::NumberColumns& columns,
               const SampleColumns& samples)
      : trace_(trace),
        rows_(trace, tree),
        leaves_(columns, samples.leaves),
        times_(columns, samples.times),
        has_deltas_(samples.has_deltas),
        left_(std::min(samples.leaves.rows, samples.times.rows)),
        clock_ns_(samples.start_ns),
        without_time_(samples.leaves.rows - left_) {
    // The file has no ids for them.
    const TrackId thread = trace.threads.thread(1, 1);
    trace.catalog.edit(trace.catalog[thread].process).name = "JavaScript";
    row_ = v8_sample_row(trace.catalog, thread);
    // One time more is where the last sample ends.
    if (samples.times.rows > left_) trace.losses.add(kNoSample, samples.times.rows - left_ - 1);
  }

  void add_all() {
    trace_.catalog.info.has_main_samples = true;
    ChunkFiller::run(trace_, /*is_in_order=*/true, [this](ChunkFiller& to) { return fill(to); });
    rows_.finish();
    trace_.losses.add(kNoTime, without_time_);
    trace_.losses.add(kEarlySample, early_);
  }

 private:
  // kInt64Min if there is none.
  int64_t next_time_ns() {
    const int64_t given_ns = json::scaled_integer(times_.number(), 1000);
    if (given_ns == kInt64Min) return given_ns;
    return clock_ns_ = has_deltas_ ? saturating_add(clock_ns_, given_ns) : given_ns;
  }

  bool fill(ChunkFiller& to) {
    to.borrow(rows_.lender());
    for (; left_ != 0; --left_) {
      if (to.full()) return true;
      const int64_t before_ns = clock_ns_;
      const int64_t time_ns = next_time_ns();
      const int64_t leaf = leaves_.integer();
      if (time_ns == kInt64Min) {
        ++without_time_;
        continue;
      }
      if (has_row_) {
        early_ += time_ns < row_.time_ns ? 1 : 0;
        end_row(to, time_ns);
      } else {
        row_.value = has_deltas_ ? static_cast<uint64_t>(std::max<int64_t>(0, saturating_sub(time_ns, before_ns))) : 0;
        row_.time_ns = time_ns;
        has_row_ = true;
      }
      leaf_ = leaf;
    }
    if (has_row_) {
      const int64_t end_ns = next_time_ns();
      end_row(to, end_ns != kInt64Min ? end_ns : row_.end_ns());
    }
    return false;
  }

  [[gnu::always_inline]] void end_row(ChunkFiller& to, int64_t end_ns) {
    end_ns = std::max(end_ns, row_.time_ns);
    row_.value = static_cast<uint64_t>(saturating_sub(end_ns, row_.time_ns));
    rows_.add(row_, leaf_, to);
    row_.time_ns = end_ns;
  }

  TraceBuilder& trace_;
  SampleRows rows_;
  json::ColumnCursor leaves_;
  json::ColumnCursor times_;
  const bool has_deltas_;
  uint64_t left_;
  int64_t clock_ns_;

  bool has_row_ = false;
  Event row_;         // The sample that waits for its weight,
  int64_t leaf_ = 0;  // and its node.
  uint64_t without_time_;
  uint64_t early_ = 0;
};

Event start_profile(TraceBuilder& trace, const Metric& metric) {
  const TypeId type = trace.catalog.intern(RecordType{
      .name = metric.name, .source_name = metric.name, .metric = metric, .is_main = true, .is_aggregate = true});
  trace.catalog.info.is_profile = true;
  trace.catalog.info.list_sample_type(type);
  return {.type = type, .track = trace.threads.global_track(), .kind = Kind::kSample, .flags = Event::kHasValue};
}

}  // namespace

void add_timed_samples(TraceBuilder& trace, const CallTree& tree, const json::NumberColumns& columns,
                       const SampleColumns& samples) {
  TimedSamples(trace, tree, columns, samples).add_all();
}

void add_counted_samples(TraceBuilder& trace, const CallTree& tree, const json::NumberColumns& columns,
                         const json::NumberColumn& leaves) {
  SampleRows rows(trace, tree);
  Event row = start_profile(trace, {MetricKind::kCount, "samples", "count"});
  uint64_t total = 0;
  const auto add = [&](CallTree::Node leaf, int64_t samples) {
    row.value = static_cast<uint64_t>(samples);
    total += row.value;
    if (!rows.is_idle(leaf)) rows.add(row, leaf);
  };
  json::ColumnCursor in(columns, leaves);
  for (uint64_t i = 0; i < leaves.rows; ++i) add(tree.find(in.integer()), 1);
  if (leaves.rows == 0) tree.for_each_own(add);
  rows.finish();
  trace.losses.add(kOnlyCounts, total);
}

void add_live_bytes(TraceBuilder& trace, const CallTree& tree) {
  SampleRows rows(trace, tree);
  Event row = start_profile(trace, {MetricKind::kBytes, kBytesInUse, "bytes"});
  tree.for_each_own([&](CallTree::Node node, int64_t bytes) {
    row.value = static_cast<uint64_t>(bytes);
    rows.add(row, node);
  });
  rows.finish();
}

}  // namespace traceconv::v8
