#pragma once

#include <cstdint>
#include <vector>

#include "converter/base/hash.h"
#include "converter/base/index_table.h"
#include "converter/ir/ids.h"

namespace traceconv {

enum class SliceStackId : uint32_t { kEmpty };

// The distinct stacks of slice names, as a tree. They are numbered densely, by first use.
class SliceStacks {
 public:
  struct Node {
    SliceStackId parent = SliceStackId::kEmpty;
    StringId name = StringId::kNone;  // The leaf's.
    uint32_t depth = 0;
  };

  SliceStackId child(SliceStackId parent, StringId name);

  const Node& operator[](SliceStackId stack) const { return nodes_[static_cast<uint32_t>(stack)]; }
  size_t memory() const { return nodes_.size() * sizeof(Node) + children_.memory(); }

 private:
  std::vector<Node> nodes_{Node()};
  IndexTable children_;
};

inline SliceStackId SliceStacks::child(SliceStackId parent, StringId name) {
  const uint64_t hash = hash_pair(static_cast<uint64_t>(parent) << 32 | index_of(name), 0);
  uint32_t index =
      children_.find(hash, [&](uint32_t i) { return nodes_[i].parent == parent && nodes_[i].name == name; });
  if (index == IndexTable::kAbsent) {
    index = static_cast<uint32_t>(nodes_.size());
    nodes_.push_back({parent, name, (*this)[parent].depth + 1});
    children_.insert(hash, index);
  }
  return static_cast<SliceStackId>(index);
}

}  // namespace traceconv
