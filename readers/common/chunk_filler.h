// For rows that can only be made one after another: a worker makes the next chunk while the pipeline takes the last.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "converter/ir/reader.h"
#include "readers/common/lent_stacks.h"

namespace traceconv {

// Adds rows to a chunk. Those with the same key share one copy of their stack or name.
class ChunkFiller {
 public:
  bool full() const { return chunk_->full(); }

  // Adds a row that differs from one of that key only in its time and value. False if there is none at hand.
  [[gnu::always_inline]] bool repeat(const Event& row, uint32_t key) {
    const Shared shared = shared_[key % shared_.size()];
    if (shared.key != key || shared.row == kNoRow) return false;
    Event& event = chunk_->events.emplace_back(chunk_->events[shared.row]);
    event.time_ns = row.time_ns;
    event.value = row.value;
    return true;
  }
  // Gives the row that is added next a key.
  void share_next(uint32_t key) { shared_[key % shared_.size()] = {key, static_cast<uint32_t>(chunk_->events.size())}; }
  void add(const Event& row, const EventData& data = {}) { chunk_->add(row, data); }

  // For a row that has only a stack, which lies in a chunk that was given to borrow() in this call of `fill`.
  [[gnu::always_inline]] void add_borrowing(const Event& row, std::span<const FrameId> stack) {
    add_with_lent_stack(*chunk_, row, stack);
  }
  void borrow(ChunkPtr lender) { chunk_->borrow(std::move(lender)); }

  // Calls `fill(filler)`, on any thread, until it returns false. With `is_in_order`, no later row of the input is
  // earlier than one of these.
  template <typename Fill>
  static void run(TraceBuilder& trace, bool is_in_order, Fill fill) {
    const auto filler = std::make_unique<ChunkFiller>();
    std::shared_ptr<Chunk> filled;
    bool more = true;
    const auto fill_chunk = [&] {
      more = fill(*filler);
      filled = std::exchange(filler->chunk_, Chunk::create());
      filled->summarize();
      filler->shared_.fill({});
    };
    fill_chunk();
    Turns turns(trace.pool);
    while (std::shared_ptr<Chunk> ready = std::move(filled)) {
      if (more) turns.start(fill_chunk);
      if (!ready->events.empty()) {
        const int64_t last_ns = ready->events.back().time_ns;
        trace.emit(std::move(ready));
        if (is_in_order) trace.watermark(last_ns);
      }
      turns.wait();
    }
  }

 private:
  static constexpr uint32_t kNoRow = UINT32_MAX;
  struct Shared {
    uint32_t key = 0;
    uint32_t row = kNoRow;
  };

  std::shared_ptr<Chunk> chunk_ = Chunk::create();
  std::array<Shared, 2048> shared_{};
};

}  // namespace traceconv
