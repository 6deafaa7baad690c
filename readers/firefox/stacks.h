// The stack table of one thread, or the one that all threads share.
#pragma once

#include <vector>

#include "readers/firefox/frames.h"

namespace traceconv::firefox {

// Workers may share it.
class Stacks {
 public:
  Stacks(TraceBuilder& trace, const Document& document, const Value& tables, Frames frames);

  // Leaf first. NaN is the empty stack. Returns false if there is no such stack.
  bool find(double index, std::vector<FrameId>& stack) const;

 private:
  static constexpr uint32_t kRoot = UINT32_MAX;
  struct Node {
    uint32_t parent;
    FrameId frame;
  };

  MemoryCharge charge_;
  std::vector<Node> nodes_;
  std::vector<FrameId> leaves_;  // For Gecko, whose other frames are return addresses.
};

}  // namespace traceconv::firefox
