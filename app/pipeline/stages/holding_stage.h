#pragma once

#include <string>

#include "app/pipeline/sort/event_log.h"
#include "app/pipeline/stages/stage.h"

namespace traceconv {

// A stage that can judge an event only after later ones. Events wait on disk until the trace has ended.
class HoldingStage : public Stage {
 public:
  HoldingStage(const Workspace& workspace, Stage& next) : next_(next), log_(workspace.options.temp_dir) {}

 protected:
  // Events are numbered from 0.
  uint64_t held() const { return held_; }
  void hold(const Event& event) {
    log_.add(event);
    ++held_;
  }

  // Only before the first hold().
  void pass_on(const ChunkPtr& batch) {
    if (batch->events.empty()) return;
    has_passed_any_ = true;
    next_.add(batch);
  }

  // Passes on the held events for which `keeps(event, number)` is true, and finishes. It may change the row.
  template <typename Keeps>
  void replay(Keeps keeps) {
    log_.close();
    std::shared_ptr<Chunk> out = Chunk::create();
    for (uint64_t number = 0; number < held_; ++number) {
      Event event = log_[number];
      if (keeps(event, number)) out->add(event, data_of(event));
      if (out->full()) pass_on(std::exchange(out, Chunk::create()));
    }
    pass_on(out);
    next_.finish();
  }

 private:
  Stage& next_;
  EventLog log_;
  uint64_t held_ = 0;
};

}  // namespace traceconv
