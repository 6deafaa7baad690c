#include "readers/nettrace/lists_by_id.h"

#include <utility>

namespace traceconv::nettrace {

bool ListsById::is_replaced_by(const ListBlock& block) const {
  const std::scoped_lock lock(mutex_);
  const auto next = ranges_.upper_bound(block.first_id);
  return next != ranges_.end() && next->second.first_id < block.end_id();
}

void ListsById::add(ListBlock block) {
  constexpr size_t kBlockCost = 256;
  if (block.lists.empty()) return;
  memory_ += kBlockCost + block.bytes.capacity() + block.lists.capacity() * sizeof(ListBlock::Span);
  const ListBlock& kept = blocks_.emplace_back(std::move(block));
  const Range added{kept.first_id, kept.end_id(), &kept};
  const std::scoped_lock lock(mutex_);
  for (auto at = ranges_.upper_bound(added.first_id); at != ranges_.end() && at->second.first_id < added.end_id;) {
    Range& old = at->second;
    if (old.first_id < added.first_id) ranges_[added.first_id] = {old.first_id, added.first_id, old.block};
    old.first_id = added.end_id;
    if (old.first_id >= old.end_id) at = ranges_.erase(at);
  }
  ranges_[added.end_id] = added;
}

ListsById::Range ListsById::range_of(uint32_t id) const {
  const std::scoped_lock lock(mutex_);
  const auto next = ranges_.upper_bound(id);
  return next != ranges_.end() && next->second.first_id <= id ? next->second : Range();
}

}  // namespace traceconv::nettrace
