#pragma once

#include <tsl/robin_map.h>

#include <optional>
#include <span>
#include <utility>

#include "converter/analysis/names.h"
#include "converter/analysis/slices/open_slices.h"
#include "converter/ir/workspace.h"

namespace traceconv {

inline bool begins_slice(Kind kind) { return kind == Kind::kBegin || kind == Kind::kAsyncBegin; }
inline bool ends_slice(Kind kind) { return kind == Kind::kEnd || kind == Kind::kAsyncEnd; }
inline bool is_async(Kind kind) { return kind >= Kind::kAsyncBegin && kind <= Kind::kAsyncInstant; }

constexpr LossKind kForgottenBegin{"slices.forgotten_begin",
                                   "slices may not find their ends, because too many were open"};

// A `T` for each open slice. An event's place is its async key if it has one, and else its track.
// If `T` has a method heap_bytes(), whose result must not change, the budget is charged for those too.
template <typename T>
class SliceTable {
 public:
  // For each track, and for all async keys together. One more begin makes the table forget the outer half of the
  // track's slices, or every async one.
  static constexpr size_t kMaxOpen = 1 << 17;

  using Entry = typename OpenSlices<T>::Entry;
  struct Closed {
    T slice;
    bool was_innermost;
    std::span<Entry> still_open;  // As open() would give them.
  };

  explicit SliceTable(const Workspace& workspace, const LossKind& too_many_open = kForgottenBegin)
      : catalog_(workspace.catalog),
        losses_(workspace.losses),
        too_many_open_(too_many_open),
        charge_(workspace.budget, "open slices") {}

  // Whether the next async begin makes the table forget.
  bool is_full_of_async() const { return async_count_ == kMaxOpen; }

  T& begin(const Event& event, T slice) {
    const bool has_key = is_async(event.kind);
    if (has_key && is_full_of_async()) [[unlikely]]
      forget_async();
    OpenSlices<T>& open = has_key ? async_[event.value] : on_tracks_[event.track];
    if (open.entries().size() == kMaxOpen) [[unlikely]]
      forget(open, kMaxOpen / 2);
    async_count_ += has_key ? 1 : 0;
    charge_.add(bytes_of_slice(slice));
    return open.begin_slice(event_name(catalog_, event), std::move(slice));
  }

  // Nothing if no slice is open in the event's place.
  std::optional<Closed> end(const Event& event) {
    if (!is_async(event.kind)) return close(on_tracks_[event.track], event);
    const auto open = async_.find(event.value);
    if (open == async_.end()) return std::nullopt;
    --async_count_;
    std::optional<Closed> closed = close(open.value(), event);
    if (open->second.empty()) async_.erase(open);
    return closed;
  }

  // The slices in the event's place, outermost first. Valid until the next begin() or end().
  std::span<Entry> open(const Event& event) {
    if (!is_async(event.kind)) return on_tracks_[event.track].entries();
    const auto open = async_.find(event.value);
    return open == async_.end() ? std::span<Entry>() : open.value().entries();
  }
  const T* innermost(const Event& event) {
    const std::span<Entry> entries = open(event);
    return entries.empty() ? nullptr : &entries.back().slice;
  }

  // Within a place, outermost first.
  template <typename Visit>
  void for_each(Visit visit) {
    for (uint32_t i = 0; i < on_tracks_.size(); ++i) {
      for (Entry& entry : on_tracks_[TrackId{i}].entries()) visit(entry.slice);
    }
    for (auto open = async_.begin(); open != async_.end(); ++open) {
      for (Entry& entry : open.value().entries()) visit(entry.slice);
    }
  }

 private:
  static int64_t bytes_of_slice(const T& slice) {
    constexpr size_t kBytes = sizeof(Entry) + 80;  // With its place in a table.
    if constexpr (requires { slice.heap_bytes(); }) return static_cast<int64_t>(kBytes + slice.heap_bytes());
    return kBytes;
  }

  std::optional<Closed> close(OpenSlices<T>& open, const Event& end) {
    if (open.empty()) return std::nullopt;
    const size_t depth = open.depth_ended_by(end.name());
    T slice = open.take(depth);
    charge_.add(-bytes_of_slice(slice));
    return Closed{std::move(slice), depth == open.entries().size(), open.entries()};
  }

  void forget(OpenSlices<T>& open, size_t count) {
    PagedVector<Entry>& entries = open.entries();
    for (const Entry& entry : std::span(entries).first(count)) charge_.add(-bytes_of_slice(entry.slice));
    entries.erase(entries.begin(), entries.begin() + static_cast<ptrdiff_t>(count));
    losses_.add(too_many_open_, count);
  }

  void forget_async() {
    for (auto open = async_.begin(); open != async_.end(); ++open) forget(open.value(), open->second.entries().size());
    async_.clear();
    async_count_ = 0;
  }

  const Catalog& catalog_;
  Losses& losses_;
  LossKind too_many_open_;
  MemoryCharge charge_;
  IdMap<TrackId, OpenSlices<T>> on_tracks_;
  tsl::robin_map<uint64_t, OpenSlices<T>, NumberHash> async_;  // By key. None is empty.
  size_t async_count_ = 0;
};

}  // namespace traceconv
