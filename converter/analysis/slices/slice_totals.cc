#include "converter/analysis/slices/slice_totals.h"

#include <algorithm>

namespace traceconv {

SliceTotals::SliceTotals(const Workspace& workspace, std::string_view format)
    : pool_(workspace.pool),
      slice_names_(workspace.catalog),
      self_time_(workspace, format, [this](const SelfTime::Slice& slice) { add_slice(slice); }),
      charge_(workspace.budget, "distinct stacks of slices") {}

void SliceTotals::add(const ChunkPtr& batch) {
  const std::vector<Event>& events = batch->events;
  has_slices_ = has_slices_ || std::ranges::any_of(events, SliceNames::is_slice, &Event::kind);
  if (!has_slices_) return;
  next_names_.resize(events.size());
  for (size_t i = 0; i < events.size(); ++i) {
    constexpr size_t kAhead = 8;
    if (i + kAhead < events.size()) __builtin_prefetch(events[i + kAhead].data);
    next_names_[i] = slice_names_.of(events[i]);
  }
  adding_.wait();
  names_.swap(next_names_);
  adding_ = pool_.start([this, batch] {
    for (size_t i = 0; i < names_.size(); ++i) self_time_.add(batch->events[i], names_[i]);
    charge_.set(entries_.size() * sizeof(Entry) + index_.memory() + latest_entries_.memory());
  });
}

void SliceTotals::finish() {
  adding_.wait();
  self_time_.finish();
}

void SliceTotals::add_slice(const SelfTime::Slice& slice) {
  const auto is_same = [&](uint32_t index) {
    const Entry& known = entries_[index];
    return known.stack == slice.stack && known.track == slice.track && known.is_async == slice.is_async;
  };
  uint32_t& index = latest_entries_[slice.stack];
  if (entries_.empty() || !is_same(index)) {
    const uint64_t hash =
        hash_pair(uint64_t{index_of(slice.track)} << 32 | index_of(slice.stack), slice.is_async ? 1 : 0);
    index = index_.find(hash, is_same);
    if (index == IndexTable::kAbsent) {
      index = static_cast<uint32_t>(entries_.size());
      entries_.push_back({slice.track, slice.stack, slice.is_async});
      index_.insert(hash, index);
    }
  }
  Entry& entry = entries_[index];
  ++entry.count;
  if (const Instance one{saturating_sub(slice.end_ns, slice.start_ns), slice.start_ns}; one.outlasts(entry.longest))
    entry.longest = one;
  entry.self_ns = saturating_add(entry.self_ns, slice.self_ns);
  last_end_ns_ = std::max(last_end_ns_, slice.end_ns);
}

}  // namespace traceconv
