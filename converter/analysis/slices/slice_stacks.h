#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "converter/base/hash.h"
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

  SliceStackId child(SliceStackId parent, StringId name) {
    const SliceStackId known = find(parent, name);
    return known != SliceStackId::kEmpty ? known : add(parent, name);
  }
  // kEmpty if child() has not made it.
  SliceStackId find(SliceStackId parent, StringId name) const { return slots_[slot_of(parent, name)].child; }

  const Node& operator[](SliceStackId stack) const { return nodes_[static_cast<uint32_t>(stack)]; }
  std::span<const Node> nodes() const { return nodes_; }  // By id.
  size_t memory() const { return nodes_.size() * sizeof(Node) + slots_.size() * sizeof(Slot); }

 private:
  // It holds its key, because one lookup for each slice is most of what adding them up costs.
  struct Slot {
    SliceStackId parent = SliceStackId::kEmpty;
    StringId name = StringId::kNone;
    SliceStackId child = SliceStackId::kEmpty;
  };

  // Where the child is, or belongs.
  size_t slot_of(SliceStackId parent, StringId name) const {
    const size_t mask = slots_.size() - 1;
    for (size_t at = NumberHash()(uint64_t{index_of(parent)} << 32 | index_of(name));; ++at) {
      const Slot& slot = slots_[at & mask];
      if ((slot.parent == parent && slot.name == name) || slot.child == SliceStackId::kEmpty) return at & mask;
    }
  }

  [[gnu::noinline]] SliceStackId add(SliceStackId parent, StringId name) {
    nodes_.push_back({parent, name, (*this)[parent].depth + 1});
    auto first = static_cast<uint32_t>(nodes_.size() - 1);
    if (2 * nodes_.size() > slots_.size()) {
      const size_t size = 2 * slots_.size();
      slots_ = std::vector<Slot>();
      slots_.resize(size);
      first = 1;
    }
    for (uint32_t i = first; i < nodes_.size(); ++i)
      slots_[slot_of(nodes_[i].parent, nodes_[i].name)] = {nodes_[i].parent, nodes_[i].name, SliceStackId{i}};
    return static_cast<SliceStackId>(nodes_.size() - 1);
  }

  std::vector<Node> nodes_{Node()};
  std::vector<Slot> slots_ = std::vector<Slot>(16);
};

}  // namespace traceconv
