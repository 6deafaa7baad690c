// Takes the pairing of slices off the ordered thread: a worker folds one batch while the writer places the one before.
#pragma once

#include <utility>
#include <vector>

#include "converter/analysis/slices/slice_folder.h"
#include "converter/base/append_default.h"
#include "converter/base/worker_pool.h"
#include "converter/ir/event_copies.h"

namespace traceconv {

// `Timeline` gets these calls for each batch, in this order with any number of threads:
//   void start_batch(const ChunkPtr&);
//   void place(const Event&);  // Each event, and after it the on_slice() and on_placed() that its folding gave.
//   void end_batch();
// `Feed` chooses what is folded. It may run on a worker, so it shares nothing with the timeline:
//   void add(std::span<const Event> events, size_t index, SliceFolder&);
//   void end_batch();
template <typename Timeline, typename Feed>
class FoldingLine final : FoldedSliceSink {
 public:
  FoldingLine(const Workspace& workspace, Timeline& timeline, Feed& feed, uint32_t max_lanes = SliceFolder::kMaxLanes)
      : timeline_(timeline),
        uses_worker_(workspace.pool.has_threads_to_spare()),
        feed_(feed),
        folder_(workspace, *this, max_lanes),
        turns_(workspace.pool) {}

  void add(const ChunkPtr& batch) {
    // Only a batch's last event can be of unusual size. A trace with such events has no memory for more copies.
    constexpr size_t kHugeEvent = 1 << 20;
    if (batch->events.back().data_size > kHugeEvent) uses_worker_ = false;
    if (!uses_worker_) return fold_here(batch);
    turns_.wait();
    Folded* const ready = std::exchange(folding_, folding_ == &first_ ? &second_ : &first_);
    folding_->batch = batch;
    turns_.start([this] { fold(folding_->batch->events, [this](size_t index) { folding_->row = index; }); });
    if (ready != nullptr) replay(*ready);
  }

  // Passes on the slices that are still held.
  void finish() {
    drain();
    folder_.finish();
  }

 private:
  // A call of the sink.
  struct Call {
    FoldedSlice slice;
    uint32_t row;  // That was being folded.
    bool is_placing;
  };
  struct alignas(64) Folded {
    // The folder's own copies last only for a call.
    const Event* keep(const Event* event) {
      return event == nullptr || lies_in(batch->events, event) ? event : copies.add(*event);
    }
    void note(const FoldedSlice& slice, bool is_placing) {
      append_inline(
          calls,
          {{keep(slice.event), keep(slice.end), slice.end_ns, slice.lane}, static_cast<uint32_t>(row), is_placing});
    }

    ChunkPtr batch;
    size_t row = 0;
    std::vector<Call> calls;
    EventCopies copies;
  };

  template <typename Before>
  void fold(std::span<const Event> events, Before before) {
    for (size_t i = 0; i < events.size(); ++i) {
      before(i);
      feed_.add(events, i, folder_);
    }
    folder_.end_batch();
    feed_.end_batch();
  }

  void fold_here(const ChunkPtr& batch) {
    drain();
    timeline_.start_batch(batch);
    fold(batch->events, [&](size_t index) { timeline_.place(batch->events[index]); });
    timeline_.end_batch();
  }

  void drain() {
    turns_.wait();
    if (folding_ != nullptr) replay(*std::exchange(folding_, nullptr));
  }

  void replay(Folded& folded) {
    const std::span<const Event> events = folded.batch->events;
    const std::span<const Call> calls = folded.calls;
    timeline_.start_batch(folded.batch);
    size_t next = 0;
    for (size_t row = 0; row < events.size(); ++row) {
      timeline_.place(events[row]);
      for (; next < calls.size() && calls[next].row == row; ++next) {
        constexpr size_t kAhead = 8;  // They come from another core.
        if (next + kAhead < calls.size()) prefetch(calls[next + kAhead].slice);
        calls[next].is_placing ? timeline_.on_placed(calls[next].slice) : timeline_.on_slice(calls[next].slice);
      }
    }
    timeline_.end_batch();
    folded.batch = nullptr;
    folded.calls.clear();
    folded.copies.clear();
  }

  [[gnu::always_inline]] static void prefetch(const FoldedSlice& slice) {
    __builtin_prefetch(slice.event);
    if (slice.end != nullptr) __builtin_prefetch(slice.end->data);
  }

  void on_slice(const FoldedSlice& slice) override {
    folding_ != nullptr ? folding_->note(slice, false) : timeline_.on_slice(slice);
  }
  void on_placed(const FoldedSlice& slice) override {
    folding_ != nullptr ? folding_->note(slice, true) : timeline_.on_placed(slice);
  }

  Timeline& timeline_;
  bool uses_worker_;
  Folded first_, second_;
  Folded* folding_ = nullptr;  // Null unless a worker has a batch. It then has the feed and the folder too.
  Feed& feed_;
  SliceFolder folder_;
  Turns turns_;
};

}  // namespace traceconv
