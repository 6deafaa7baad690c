#pragma once

#include <memory>

#include "converter/analysis/slices/slice_table.h"
#include "converter/ir/chunk.h"
#include "converter/ir/spans.h"

namespace traceconv {

// Viewers need the slices of an async operation to nest. This gives each operation a lane, and another to each slice
// that outlasts one around it. So the begin of an inner slice waits for its end, and events come out of time order.
// Spans are known to nest, and never wait.
//
// `Sink` has:
//   Lane open_lane(const Event& first, bool is_extra);
//   void close_lane(const Lane&, int64_t time_ns);
//   Note note_of(const Event& begin);                           // What its end needs.
//   void on_start(const Event& begin_or_instant, const Lane&);
//   void on_end(const Event&, const Lane&, const Note&, bool is_innermost);
template <typename Sink, typename Lane, typename Note>
class AsyncLanes {
 public:
  AsyncLanes(const Workspace& workspace, Sink& sink, const LossKind& too_many_open = kForgottenBegin)
      : losses_(workspace.losses), sink_(sink), open_(workspace, too_many_open) {}

  // Takes async events in time order. False for an end that closes nothing, which the sink does not get.
  bool add(const Event& event) {
    if (event.kind == Kind::kAsyncEnd) return end(event);
    const bool is_begin = event.kind == Kind::kAsyncBegin;
    const bool forgets_all = is_begin && open_.is_full_of_async();
    if (forgets_all) flush();
    const Operation operation = forgets_all ? Operation() : open_.open(event);
    const Lane home = operation.empty() ? sink_.open_lane(event, false) : operation.front().slice.home;
    std::unique_ptr<OwnedEvent> waiting_begin;
    if (is_begin && !operation.empty() && waiting_bytes_ < kMaxWaitingBytes && !begins_span(event)) {
      waiting_begin = std::make_unique<OwnedEvent>(event);
      waiting_bytes_ += kBytesPerBegin + event.data_size;
    } else {
      start_those_at(operation, event.time_ns);
      sink_.on_start(event, home);
    }
    if (is_begin) {
      open_.begin(event, {++serial_, home, home, std::move(waiting_begin), sink_.note_of(event)});
    } else if (operation.empty()) {
      sink_.close_lane(home, event.time_ns);
    }
    return true;
  }

  // Passes on the begins that still wait.
  void flush() {
    open_.for_each([this](Slice& slice) { start(slice); });
  }

 private:
  static constexpr LossKind kCrossed{
      "slices.crossed_async",
      "async slices end before ones that began inside them, which a viewer may leave unfinished"};
  static constexpr size_t kMaxWaitingBytes = 2 << 20;
  static constexpr size_t kBytesPerBegin = 128;

  struct Slice {
    uint64_t serial;
    Lane home;  // Its operation's.
    Lane lane;
    std::unique_ptr<OwnedEvent> waiting_begin;
    [[no_unique_address]] Note note;

    size_t heap_bytes() const {
      if constexpr (requires { note.heap_bytes(); }) return note.heap_bytes();
      return 0;
    }
  };
  using Operation = std::span<typename SliceTable<Slice>::Entry>;  // Its open slices.

  bool end(const Event& event) {
    auto closed = open_.end(event);
    if (!closed) return false;
    Slice& slice = closed->slice;
    const bool is_innermost = closed->was_innermost || move_inner_slices(closed->still_open, slice);
    if (slice.waiting_begin != nullptr) {
      start_those_at(closed->still_open, (*slice.waiting_begin)->time_ns);
      start(slice);
    }
    if (!is_innermost) losses_.add(kCrossed);
    sink_.on_end(event, slice.lane, slice.note, is_innermost);
    if (slice.lane != slice.home) sink_.close_lane(slice.lane, event.time_ns);
    if (closed->still_open.empty()) sink_.close_lane(slice.home, event.time_ns);
    return true;
  }

  void start(Slice& slice) {
    const std::unique_ptr<OwnedEvent> begin = std::move(slice.waiting_begin);
    if (begin == nullptr) return;
    waiting_bytes_ -= kBytesPerBegin + (*begin)->data_size;
    sink_.on_start(**begin, slice.lane);
  }

  // Among events of one time, the file's order says which lies in which.
  void start_those_at(Operation operation, int64_t time_ns) {
    auto first = operation.end();
    for (; first != operation.begin(); --first) {
      const std::unique_ptr<OwnedEvent>& begin = std::prev(first)->slice.waiting_begin;
      if (begin == nullptr || (*begin)->time_ns != time_ns) break;
    }
    for (; first != operation.end(); ++first) start(first->slice);
  }

  // Gives the slices that began in `ended` and outlast it lanes of their own. False if one is on its lane already.
  bool move_inner_slices(Operation operation, const Slice& ended) {
    bool all_moved = true;
    for (auto entry = operation.rbegin(); entry != operation.rend() && entry->slice.serial > ended.serial; ++entry) {
      Slice& inner = entry->slice;
      if (inner.waiting_begin != nullptr) {
        inner.lane = sink_.open_lane(**inner.waiting_begin, true);
        start(inner);
      }
      all_moved &= inner.lane != ended.lane;
    }
    return all_moved;
  }

  Losses& losses_;
  Sink& sink_;
  SliceTable<Slice> open_;
  size_t waiting_bytes_ = 0;
  uint64_t serial_ = 0;
};

}  // namespace traceconv
