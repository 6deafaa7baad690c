#pragma once

#include <string_view>
#include <vector>

#include "converter/base/memory_budget.h"
#include "converter/base/string_index.h"
#include "converter/ir/ids.h"

namespace traceconv {

// Frames that name their parents by id, in any order: `stackFrames`, or the nodes of V8 profiles.
class FrameTree {
 public:
  explicit FrameTree(MemoryBudget& budget) : charge_(budget, "stack frames") {}

  // A node with FrameId::kNone is left out of stacks.
  void define(std::string_view id, FrameId frame) {
    Node& node = nodes_[number_of(id)];
    node.frame = frame;
    node.is_defined = true;
  }
  void link(std::string_view child, std::string_view parent) {
    const uint32_t parent_number = number_of(parent);
    nodes_[number_of(child)].parent = parent_number;
  }

  // Leaf first. Returns false if the stack stops at a missing frame or in a cycle.
  bool stack_of(std::string_view leaf, std::vector<FrameId>& stack) {
    stack.clear();
    ++walk_;
    uint32_t at = ids_.find(leaf, hash_bytes(leaf));
    if (at == IndexTable::kAbsent) return false;
    for (; at != IndexTable::kAbsent; at = nodes_[at].parent) {
      Node& node = nodes_[at];
      if (!node.is_defined || std::exchange(node.last_walk, walk_) == walk_) return false;
      if (node.frame != FrameId::kNone) stack.push_back(node.frame);
    }
    return true;
  }

 private:
  struct Node {
    uint64_t last_walk = 0;
    FrameId frame = FrameId::kNone;
    uint32_t parent = IndexTable::kAbsent;
    bool is_defined = false;
  };

  uint32_t number_of(std::string_view id) {
    const StringIndex::Entry entry = ids_.add(id);
    if (entry.is_new) {
      nodes_.emplace_back();
      charge_.set(ids_.memory() + nodes_.capacity() * sizeof(Node));
    }
    return entry.index;
  }

  MemoryCharge charge_;
  StringIndex ids_;
  std::vector<Node> nodes_;
  uint64_t walk_ = 0;
};

}  // namespace traceconv
