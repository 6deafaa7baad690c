#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <vector>

#include "converter/base/block_store.h"
#include "converter/base/hash.h"
#include "converter/base/stable_vector.h"
#include "converter/ir/workspace.h"

namespace traceconv::v8 {

// The nodes of a profile. Ids are mostly dense, so neighbours share an entry of the index, and a node takes 12 bytes.
class CallTree {
 public:
  using Node = uint32_t;
  static constexpr Node kNoNode = UINT32_MAX;

  explicit CallTree(const Workspace& workspace)
      : charge_(workspace.budget, "nodes of the call tree"), own_blocks_(workspace.options.temp_dir) {}

  // The node of that id, which need not be defined yet.
  Node add(int64_t id);
  Node find(int64_t id) const {
    const auto page = pages_.find(id >> kPageBits);
    return page == pages_.end() ? kNoNode : page->second + static_cast<Node>(id & kPageMask);
  }
  // `own` is its hitCount or selfSize. FrameId::kNone is left out of stacks. False if it is defined already.
  bool define(Node node, FrameId frame, int64_t own);
  void link(Node child, Node parent) { entries_[child].parent = parent; }

  bool empty() const { return defined_ == 0; }
  FrameId frame(Node node) const { return node == kNoNode ? kUndefined : entries_[node].frame; }
  // Leaf first. Returns false if the stack stops at a missing node or in a cycle.
  bool stack_of(Node leaf, std::vector<FrameId>& stack) const;

  // Calls `visit(node, own)` where `own` is not 0, in the order of definition.
  template <typename Visit>
  void for_each_own(Visit visit) const {
    Buffer scratch;
    for (size_t i = 0; i <= own_blocks_.size(); ++i) {
      const std::string_view block = i < own_blocks_.size() ? own_blocks_.get(i, scratch) : own_.view();
      for (const char* at = block.data(); at != block.data() + block.size();) {
        const auto node = static_cast<Node>(load_trusted_varint(at));
        visit(node, unzigzag(load_trusted_varint(at)));
      }
    }
  }

 private:
  static constexpr int kPageBits = 4;
  static constexpr int64_t kPageMask = (1 << kPageBits) - 1;
  static constexpr FrameId kUndefined{UINT32_MAX};

  struct Entry {
    FrameId frame = kUndefined;
    Node parent = kNoNode;
  };

  MemoryCharge charge_;
  tsl::robin_map<int64_t, Node, NumberHash> pages_;
  StableVector<Entry> entries_;
  uint64_t defined_ = 0;
  BlockStore own_blocks_;
  Buffer own_;
};

}  // namespace traceconv::v8
