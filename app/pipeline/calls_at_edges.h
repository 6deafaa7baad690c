#pragma once

#include <memory>

#include "converter/analysis/kernel/call_at_edge.h"
#include "converter/ir/writer.h"

namespace traceconv {

// For a writer that counts or lists the records of system calls, and makes no slices of them.
class WithoutCallsAtEdges final : public Writer {
 public:
  explicit WithoutCallsAtEdges(std::unique_ptr<Writer> writer) : writer_(std::move(writer)) {}

  void write(const ChunkPtr& batch) override {
    if (!has_call_at_edge(*batch)) return writer_->write(batch);
    const std::shared_ptr<Chunk> out = Chunk::create();
    out->borrow(batch);
    for (const Event& event : batch->events) {
      if (!is_call_at_edge(event)) out->events.push_back(event);
    }
    if (!out->events.empty()) writer_->write(out);
  }
  void finish() override { writer_->finish(); }
  std::optional<ShownWeight> shown_weight() const override { return writer_->shown_weight(); }

 private:
  std::unique_ptr<Writer> writer_;
};

}  // namespace traceconv
