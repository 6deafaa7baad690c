// For formats that number their stacks: the first ones are stored once, and all their rows borrow them.
#pragma once

#include <tsl/robin_map.h>

#include <algorithm>
#include <memory>
#include <span>

#include "converter/base/hash.h"
#include "converter/ir/chunk.h"

namespace traceconv {

// For one thread at a time. What it has returned stays valid, on any thread, as long as lender() lives.
class LentStacks {
 public:
  using Stack = std::span<const FrameId>;

  explicit LentStacks(size_t frames)
      : room_(reinterpret_cast<FrameId*>(lender_->allocate(frames * sizeof(FrameId))), frames) {}

  // Null if it is not stored. The pointer is valid until the next add().
  [[gnu::always_inline]] const Stack* find(int64_t number) const {
    const auto known = known_.find(number);
    return known != known_.end() ? &known->second : nullptr;
  }
  // Null if there is no room, or if a row could not have all of it.
  const Stack* add(int64_t number, Stack stack) {
    constexpr size_t kMostStacks = size_t{1} << 17;
    if (stack.size() > std::min(kMaxStackDepth, room_.size()) || known_.size() == kMostStacks) return nullptr;
    std::ranges::copy(stack, room_.begin());
    const Stack* stored = &(known_[number] = room_.first(stack.size()));
    room_ = room_.subspan(stack.size());
    return stored;
  }
  // From now on the numbers mean other stacks.
  void forget_numbers() { known_ = Numbers(); }

  // A chunk with such rows must borrow() this.
  ChunkPtr lender() const { return lender_; }

 private:
  using Numbers = tsl::robin_map<int64_t, Stack, NumberHash>;

  std::shared_ptr<Chunk> lender_ = std::make_shared<Chunk>();
  std::span<FrameId> room_;
  Numbers known_;
};

// Adds a row that has only a stack, which lies in a chunk that `to` borrows.
[[gnu::always_inline]] inline void add_with_lent_stack(Chunk& to, const Event& row, LentStacks::Stack stack) {
  Event& event = to.events.emplace_back();
  event.time_ns = row.time_ns;
  event.value = row.value;
  event.type = row.type;
  event.track = row.track;
  event.cpu = row.cpu;
  event.kind = row.kind;
  event.flags = row.flags;
  event.depth = static_cast<uint16_t>(stack.size());
  event.data_size = static_cast<uint32_t>(stack.size_bytes());
  event.data = bytes_of(stack).data();
}

}  // namespace traceconv
