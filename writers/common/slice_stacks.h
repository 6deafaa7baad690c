#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "converter/base/index_table.h"
#include "converter/base/string_index.h"

namespace traceconv {

enum class SliceStackId : uint32_t { kEmpty };

// The distinct stacks of slice names, as a tree. Stacks and names are numbered densely, by first use.
class SliceStacks {
 public:
  struct Node {
    SliceStackId parent = SliceStackId::kEmpty;
    uint32_t name = 0;  // The leaf's.
    uint32_t depth = 0;
  };

  uint32_t add_name(std::string_view name) { return names_.add(name).index; }
  SliceStackId child(SliceStackId parent, uint32_t name);

  const Node& operator[](SliceStackId stack) const { return nodes_[static_cast<uint32_t>(stack)]; }
  std::string_view name(uint32_t name) const { return names_[name]; }  // Valid until the next add_name().
  size_t memory() const { return names_.memory() + nodes_.size() * sizeof(Node) + children_.memory(); }

 private:
  StringIndex names_;
  std::vector<Node> nodes_{Node()};
  IndexTable children_;
};

inline SliceStackId SliceStacks::child(SliceStackId parent, uint32_t name) {
  const uint64_t hash = hash_pair(static_cast<uint64_t>(parent) << 32 | name, 0);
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
