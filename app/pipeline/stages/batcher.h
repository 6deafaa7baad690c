#pragma once

#include <functional>
#include <memory>

#include "app/pipeline/sort/run.h"
#include "app/pipeline/stages/stage.h"
#include "converter/ir/writer.h"

namespace traceconv {

// Cuts events into the batches that Writer promises. One batcher either copies or borrows, not both.
class Batcher final : public Stage {
 public:
  using Sink = std::function<void(const ChunkPtr&)>;

  explicit Batcher(Sink sink) : sink_(std::move(sink)) {}

  void add(const Event& event) override {
    batch_->add(event, data_of(event));
    count(event);
  }

  // The rows are copied, but their data stays where it is.
  void borrow(std::span<const Event> events, Run& run) {
    for (const Event& event : events) {
      if (run.borrowed_by != number_) {
        run.borrowed_by = number_;
        batch_->borrow(run.chunk());
      }
      batch_->events.push_back(event);
      count(event);
    }
  }

  void finish() override {
    if (!batch_->events.empty()) pass_on();
  }

 private:
  void count(const Event& event) {
    bytes_ += event.data_size;
    if (batch_->events.size() == Writer::kBatchEvents || bytes_ >= Writer::kBatchBytes) [[unlikely]]
      pass_on();
  }

  void pass_on() {
    const ChunkPtr full = std::exchange(batch_, std::make_shared<Chunk>());
    bytes_ = 0;
    ++number_;
    sink_(full);
    batch_->events.reserve(std::min(Writer::kBatchEvents, full->events.size() * 5 / 4));
  }

  Sink sink_;
  std::shared_ptr<Chunk> batch_ = std::make_shared<Chunk>();
  size_t bytes_ = 0;
  uint64_t number_ = 1;
};

}  // namespace traceconv
