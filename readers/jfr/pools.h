// The values that a chunk's events refer to by key: stacks, methods, classes, threads and texts.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "converter/base/index_table.h"
#include "converter/base/memory_budget.h"
#include "converter/ir/losses.h"
#include "readers/jfr/container.h"
#include "readers/jfr/metadata.h"
#include "readers/jfr/stacks.h"

namespace traceconv::jfr {

// Stacks are decoded, and other values stay as the file has them. What does not fit into kMostHeld bytes for either is
// read from the input when it is used.
class Pools {
 public:
  static constexpr uint64_t kMostHeld = 12 << 20;
  static constexpr uint32_t kNull = IndexTable::kAbsent;

  Pools(const Input& input, const Metadata& metadata, std::span<const Extent> checkpoints, MemoryBudget& budget,
        Losses& losses);

  // The number of an entry, or kNull: healthy files too have keys without one.
  uint32_t find(const Class& type, uint64_t key) const {
    return index_.find(hash_pair(key, type.index), [&](uint32_t entry) {
      return entries_[entry].key == key && entries_[entry].type == type.index;
    });
  }
  // The result may point into `scratch`.
  ByteCursor value(uint32_t entry, Buffer& scratch) const;

  // Of an entry of the stacks' class, if `stacks` has it.
  std::optional<Stacks::Stack> held_stack(uint32_t entry) const {
    return entries_[entry].stack.size != 0 ? std::optional(entries_[entry].stack) : std::nullopt;
  }

  Stacks stacks;

 private:
  struct Entry {
    uint64_t key;
    uint64_t at;  // In held_ or in the input.
    uint32_t size;
    uint32_t type : 31;
    uint32_t is_held : 1;
    Stacks::Stack stack;
  };

  void read_checkpoint(Window& window, Extent checkpoint);
  uint64_t read_entry(const Class& type, Window& window, Extent rest);

  const Input& input_;
  const Metadata& metadata_;
  MemoryCharge charge_;
  Buffer held_;
  std::vector<Entry> entries_;
  IndexTable index_;
};

}  // namespace traceconv::jfr
