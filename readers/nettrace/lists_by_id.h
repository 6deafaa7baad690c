// Stacks and label lists, which blocks declare under consecutive ids and rows refer to.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "converter/base/buffer.h"

namespace traceconv::nettrace {

struct ListBlock {
  struct Span {
    uint32_t start;  // In `bytes`.
    uint32_t size;
  };

  uint64_t offset = 0;  // In the file.
  uint64_t first_id = 0;
  std::vector<Span> lists;
  Buffer bytes;

  uint64_t end_id() const { return first_id + lists.size(); }
};

// The lists of one kind between two sequence points. Workers look them up while the ordered thread adds later ones.
class ListsById {
 public:
  struct Range {
    uint64_t first_id = 0;
    uint64_t end_id = 0;
    const ListBlock* block = nullptr;
  };

  // Whether the block declares an id again. It may then be added only when all rows before it are decoded.
  bool is_replaced_by(const ListBlock& block) const;
  void add(ListBlock block);
  size_t memory() const { return memory_; }

  // What a row at `offset` means by `id`. `recent` starts empty, and saves most calls the lock.
  std::optional<std::string_view> find(uint32_t id, uint64_t offset, Range& recent) const {
    if (id < recent.first_id || id >= recent.end_id) recent = range_of(id);
    if (recent.block == nullptr || recent.block->offset > offset) return std::nullopt;
    const ListBlock::Span span = recent.block->lists[id - recent.block->first_id];
    return recent.block->bytes.view().substr(span.start, span.size);
  }

 private:
  Range range_of(uint32_t id) const;

  mutable std::mutex mutex_;          // For `ranges_`.
  std::map<uint64_t, Range> ranges_;  // By their end. They do not overlap.
  std::deque<ListBlock> blocks_;
  size_t memory_ = 0;
};

}  // namespace traceconv::nettrace
