#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "app/pipeline/stages/stage.h"
#include "converter/base/append_default.h"

namespace traceconv {

// Cuts events into the batches that Writer promises.
class Batcher final : public Stage {
 public:
  using Sink = std::function<void(const ChunkPtr&)>;

  explicit Batcher(Sink sink) : sink_(std::move(sink)) {}

  // What a filter has thinned out is copied, or else one batch could keep thousands of others alive.
  void add(const ChunkPtr& batch) override {
    size_t bytes = 0;
    for (const Event& event : batch->events) bytes += event.data_size;
    if (batch->events.size() < Writer::kBatchEvents / 2 && bytes < Writer::kBatchBytes / 2) {
      for (const Event& event : batch->events) copy(event);
    } else {
      uint64_t borrowed_by = 0;
      borrow(batch->events, batch, borrowed_by);
    }
  }

  void copy(const Event& event) {
    batch_->add(event, data_of(event));
    count(event);
  }

  // The rows are copied, but their data stays in `owner`. `borrowed_by` is 0 for a new owner, and is kept with it.
  template <typename Owner>
  [[gnu::always_inline]] void borrow(std::span<const Event> events, const Owner& owner, uint64_t& borrowed_by) {
    for (const Event& event : events) {
      if (borrowed_by != number_) [[unlikely]] {
        borrowed_by = number_;
        batch_->borrow(owner);
      }
      append_inline(batch_->events, event);
      count(event);
    }
  }

  void finish() override {
    if (!batch_->events.empty()) pass_on();
  }

 private:
  [[gnu::always_inline]] void count(const Event& event) {
    bytes_ += event.data_size;
    kinds_.add(event.kind);
    flags_ |= event.flags;
    if (++rows_ == Writer::kBatchEvents || bytes_ >= Writer::kBatchBytes) [[unlikely]]
      pass_on();
  }

  [[gnu::noinline]] void pass_on() {
    batch_->kinds = std::exchange(kinds_, {});
    batch_->has_derived = (std::exchange(flags_, 0) & Event::kDerived) != 0;
    const ChunkPtr full = std::exchange(batch_, std::make_shared<Chunk>());
    rows_ = bytes_ = 0;
    ++number_;
    sink_(full);
    batch_->events.reserve(std::min(Writer::kBatchEvents, full->events.size() * 5 / 4));
  }

  Sink sink_;
  std::shared_ptr<Chunk> batch_ = std::make_shared<Chunk>();
  size_t rows_ = 0;
  size_t bytes_ = 0;
  KindSet kinds_;
  unsigned flags_ = 0;
  uint64_t number_ = 1;
};

}  // namespace traceconv
