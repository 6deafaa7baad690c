#include "readers/perf/range_history.h"

#include <algorithm>
#include <numeric>

namespace traceconv::perf {

template <typename Visit>
void RangeHistory::for_each_node(Interval addresses, Visit visit) const {
  const auto leaf_at = [this](uint64_t edge) {
    return edges_.size() + (std::lower_bound(edges_.begin(), edges_.end(), edge) - edges_.begin());
  };
  for (size_t low = leaf_at(addresses.from), high = leaf_at(addresses.to); low < high; low /= 2, high /= 2) {
    if (low % 2 == 1) visit(low++);
    if (high % 2 == 1) visit(--high);
  }
}

RangeHistory::RangeHistory(PagedVector<Change> changes) : changes_(std::move(changes)) {
  if (changes_.empty()) return;
  edges_.reserve(2 * changes_.size() + 1);
  edges_.push_back(0);
  for (const Change& change : changes_) edges_.insert(edges_.end(), {change.addresses.from, change.addresses.to});
  std::sort(edges_.begin(), edges_.end());
  edges_.erase(std::unique(edges_.begin(), edges_.end()), edges_.end());
  edges_.shrink_to_fit();

  starts_.resize(2 * edges_.size() + 1);
  for (const Change& change : changes_) for_each_node(change.addresses, [this](size_t node) { ++starts_[node]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  entries_.resize(starts_.back());
  for (auto index = static_cast<uint32_t>(changes_.size()); index-- > 0;) {
    for_each_node(changes_[index].addresses, [&](size_t node) { entries_[--starts_[node]] = index; });
  }
}

RangeHistory::Found RangeHistory::find(uint64_t address, Moment moment, size_t count) const {
  Found found;
  if (empty()) return found;
  const size_t leaf = std::upper_bound(edges_.begin(), edges_.end(), address) - edges_.begin() - 1;
  found.addresses = {edges_[leaf], leaf + 1 < edges_.size() ? edges_[leaf + 1] : UINT64_MAX};

  int64_t latest = -1;
  for (size_t node = edges_.size() + leaf; node > 0; node /= 2) {
    const uint32_t* begin = entries_.data() + starts_[node];
    const uint32_t* end = entries_.data() + starts_[node + 1];
    if (count < changes_.size()) end = std::lower_bound(begin, end, count);
    const uint32_t* later =
        std::partition_point(begin, end, [&](uint32_t index) { return changes_[index].moment <= moment; });
    if (later != begin) latest = std::max<int64_t>(latest, later[-1]);
    if (later != end) found.moments.to = std::min(found.moments.to, changes_[*later].moment);
  }
  if (latest >= 0) {
    found.region = changes_[latest].region;
    found.moments.from = changes_[latest].moment;
  }
  return found;
}

size_t RangeHistory::memory() const {
  return changes_.capacity() * sizeof(Change) + edges_.size() * sizeof(uint64_t) + starts_.size() * sizeof(size_t) +
         entries_.size() * sizeof(uint32_t);
}

}  // namespace traceconv::perf
