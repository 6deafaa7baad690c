#include "readers/v8/call_tree.h"

#include "converter/ir/limits.h"

namespace traceconv::v8 {

CallTree::Node CallTree::add(int64_t id) {
  const auto [page, is_new] = pages_.try_emplace(id >> kPageBits, entries_.size());
  if (is_new) {
    if (entries_.size() > INT32_MAX) throw MachineError("the profile has too many nodes", error_id::kMemory);
    for (int64_t i = 0; i <= kPageMask; ++i) entries_.push({});
    charge_.set(entries_.size() * sizeof(Entry) + pages_.bucket_count() * 3 * sizeof(int64_t));
  }
  return page->second + static_cast<Node>(id & kPageMask);
}

bool CallTree::define(Node node, FrameId frame, int64_t own) {
  constexpr size_t kBlockSize = 256 << 10;
  if (entries_[node].frame != kUndefined) return false;
  entries_[node].frame = frame;
  ++defined_;
  if (own == 0) return true;
  own_.put_varint(node);
  own_.put_varint(zigzag(own));
  if (own_.size() >= kBlockSize) {
    own_blocks_.add(own_.view());
    own_.clear();
  }
  return true;
}

// A walk that comes back to where it was at the last power of two is in a cycle.
bool CallTree::stack_of(Node leaf, std::vector<FrameId>& stack) const {
  stack.clear();
  Node mark = kNoNode;
  size_t steps = 0;
  // One frame beyond the limit is enough for the cut to be counted.
  for (Node at = leaf; at != kNoNode && stack.size() <= kMaxStackDepth; at = entries_[at].parent) {
    const FrameId own = entries_[at].frame;
    if (own == kUndefined || at == mark || ++steps > 2 * kMaxStackDepth) return false;
    if (own != FrameId::kNone) stack.push_back(own);
    if ((steps & (steps - 1)) == 0) mark = at;
  }
  return leaf != kNoNode;
}

}  // namespace traceconv::v8
