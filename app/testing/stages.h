// For the tests of stages: events made in view, and what a stage passes on as text.
#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "app/pipeline/stages/stage.h"
#include "app/testing/harness.h"
#include "converter/analysis/names.h"

namespace traceconv::test {

using Lines = std::vector<std::string>;

// A trace, and the stage that comes after the one under test.
class StageTrace : public Trace, public Stage {
 public:
  TrackId thread(int64_t tid, int64_t pid = 1) { return threads_.thread(pid, tid); }

  // The event is on thread 1 until the caller moves it. `name` is that of its type.
  Event& emit(int64_t time_ns, Kind kind, const std::string& name, uint64_t value = 0, const EventData& data = {}) {
    const TypeId type = catalog.intern(RecordType{.name = name});
    return chunk->add({.time_ns = time_ns, .value = value, .type = type, .track = thread(1), .kind = kind}, data);
  }

  // A tid of 0 is an unknown thread.
  void emit_switch(int64_t time_ns, int64_t from, int64_t to, uint16_t cpu = 0) {
    const Switch change{.next = to != 0 ? thread(to) : TrackId::kNone, .prev_state = ThreadState::kSleeping};
    Event& event = emit(time_ns, Kind::kSwitch, "sched_switch", std::bit_cast<uint64_t>(change));
    event.track = thread(from);
    event.cpu = cpu;
  }

  // Gives the events to `stage` one to a batch. A line is like "20 complete load +5 t1", with "*" if it is derived.
  Lines through(Stage& stage) {
    for (const Event& event : events()) {
      const auto batch = std::make_shared<Chunk>();
      batch->add(event, data_of(event));
      stage.add(batch);
    }
    stage.finish();
    if (!is_finished_) return {"not finished"};
    Lines lines;
    for (const Event& event : passed) lines.push_back(describe(event));
    return lines;
  }

  std::vector<Event> passed;

 private:
  void add(const ChunkPtr& batch) override {
    batches_.push_back(batch);
    passed.insert(passed.end(), batch->events.begin(), batch->events.end());
  }
  void finish() override { is_finished_ = true; }

  std::string tid_of(TrackId id) const { return catalog[id].tid ? fmt::format("t{}", *catalog[id].tid) : "?"; }

  std::string describe(const Event& event) const {
    std::string line = fmt::format("{} {} ", event.time_ns, kind_name(event.kind));
    if (event.kind == Kind::kSwitch) {
      line += (event.as_switch().prev_known ? tid_of(event.track) : "?") + ">" + tid_of(event.as_switch().next);
    } else {
      line += event_name(catalog, event);
      if (event.kind == Kind::kComplete || event.kind == Kind::kCounter) line += fmt::format(" +{}", event.value);
      line += " " + tid_of(event.track);
    }
    return event.has(Event::kDerived) ? line + " *" : line;
  }

  ThreadTable threads_{catalog};
  std::vector<ChunkPtr> batches_;
  bool is_finished_ = false;
};

}  // namespace traceconv::test
