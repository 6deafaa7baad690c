#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace traceconv::flamegraph_writer {

// The frames of a flame graph. When there are too many for a page, the narrowest go, and their callers stay as wide.
class FrameTree {
 public:
  static constexpr size_t kMaxFrames = 200'000;

  struct Frame {
    uint32_t depth = 0;
    uint32_t name = 0;
    int64_t total = 0;
    int64_t self = 0;
  };

  // Stacks come sorted, each once, with a value above 0.
  void add(std::span<const uint32_t> names, int64_t value);
  void finish();

  // Parents come before their children. The first is the root, whose name means nothing.
  const std::vector<Frame>& frames() const { return frames_; }
  uint64_t pruned() const { return pruned_; }
  int64_t smallest_total() const { return smallest_total_; }  // That a frame needs, to be kept.

 private:
  void close_below(size_t depth);
  void prune();

  std::vector<Frame> frames_{Frame()};
  std::vector<size_t> open_{0};  // The frames of the last stack, by depth. Their totals are still growing.
  int64_t smallest_total_ = 0;
  uint64_t pruned_ = 0;
};

}  // namespace traceconv::flamegraph_writer
