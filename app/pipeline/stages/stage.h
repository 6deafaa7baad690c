#pragma once

#include <span>
#include <string>

#include "app/pipeline/report.h"
#include "converter/ir/writer.h"

namespace traceconv {

constexpr WriterNeeds kNeedsNothing{.first = WriterNeeds::First::kNothing, .debug_info = false, .args = false};
constexpr WriterNeeds kNeedsCatalog{.first = WriterNeeds::First::kWholeCatalog, .debug_info = false, .args = false};
constexpr WriterNeeds kNeedsArgs{.first = WriterNeeds::First::kNothing, .debug_info = false, .args = true};

// A step between the sorter and the writers. A conversion with no option that needs a stage has none.
class Stage {
 public:
  virtual ~Stage() = default;
  // As a writer's. A stage that goes by the names of functions, or by args, must ask for them.
  virtual WriterNeeds needs() const { return kNeedsNothing; }
  // Events come in time order, in batches of any size but none.
  virtual void add(const ChunkPtr& batch) = 0;
  virtual void finish() = 0;

  // For a stage that has been given events and has passed on none: the flag at fault, and what it could have chosen.
  virtual std::string why_empty(const Report& /*counts*/) const { return {}; }
  bool has_passed_any() const { return has_passed_any_; }

 protected:
  bool has_passed_any_ = false;
};

// A stage that drops, changes or adds events, and passes the result on in time order.
class Filter : public Stage {
 public:
  explicit Filter(Stage& next) : next_(next) {}

  void add(const ChunkPtr& batch) final {
    const std::shared_ptr<Chunk> out = Chunk::create();
    out->borrow(batch);
    filter(batch->events, *out);
    pass_on(out);
  }

  void finish() final {
    const std::shared_ptr<Chunk> out = Chunk::create();
    flush(*out);
    pass_on(out);
    next_.finish();
  }

 protected:
  // A row that keeps the data of one of `events` is pushed onto `out.events`. Any other takes `out.add()`.
  virtual void filter(std::span<const Event> events, Chunk& out) = 0;
  virtual void flush(Chunk& /*out*/) {}

  // For a `row` that was made from `source`, and may have data of its own.
  static void pass(const Event& row, const Event& source, Chunk& out) {
    row.data == source.data ? out.events.push_back(row) : void(out.add(row, data_of(row)));
  }

 private:
  void pass_on(const ChunkPtr& batch) {
    if (batch->events.empty()) return;
    has_passed_any_ = true;
    next_.add(batch);
  }

  Stage& next_;
};

}  // namespace traceconv
