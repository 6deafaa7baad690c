#include "writers/flamegraph/frame_tree.h"

#include <algorithm>
#include <functional>

#include "converter/base/bytes.h"

namespace traceconv::flamegraph_writer {

void FrameTree::add(std::span<const uint32_t> names, int64_t value) {
  size_t depth = 0;
  while (depth < names.size() && depth + 1 < open_.size() && frames_[open_[depth + 1]].name == names[depth]) ++depth;
  close_below(depth);
  for (; depth < names.size(); ++depth) {
    open_.push_back(frames_.size());
    frames_.push_back({static_cast<uint32_t>(depth + 1), names[depth]});
  }
  Frame& leaf = frames_[open_.back()];
  leaf.self = leaf.total = value;
  if (frames_.size() - open_.size() > 2 * kMaxFrames) prune();
}

void FrameTree::finish() {
  close_below(0);
  if (frames_.size() - 1 > kMaxFrames) prune();
}

// A frame that is too small is the last one, because its children were too small as well.
void FrameTree::close_below(size_t depth) {
  while (open_.size() > depth + 1) {
    const int64_t total = frames_[open_.back()].total;
    open_.pop_back();
    frames_[open_.back()].total = saturating_add(frames_[open_.back()].total, total);
    if (total >= smallest_total_) continue;
    frames_.pop_back();
    ++pruned_;
  }
}

// Raises the smallest total until at most kMaxFrames of the closed frames have it.
void FrameTree::prune() {
  std::vector<bool> is_open(frames_.size());
  for (const size_t index : open_) is_open[index] = true;
  std::vector<int64_t> totals;
  for (size_t index = 0; index < frames_.size(); ++index) {
    if (!is_open[index]) totals.push_back(frames_[index].total);
  }
  std::nth_element(totals.begin(), totals.begin() + kMaxFrames, totals.end(), std::greater<>());
  const int64_t largest_dropped = totals[kMaxFrames];
  smallest_total_ = saturating_add(largest_dropped, 1);

  size_t kept = 0;
  for (size_t index = 0; index < frames_.size(); ++index) {
    if (!is_open[index] && frames_[index].total <= largest_dropped) continue;
    if (is_open[index]) open_[frames_[index].depth] = kept;
    frames_[kept++] = frames_[index];
  }
  pruned_ += frames_.size() - kept;
  frames_.resize(kept);
}

}  // namespace traceconv::flamegraph_writer
