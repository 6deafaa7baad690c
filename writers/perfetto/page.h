// The writer's unit of work: what one batch of events becomes.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "converter/base/append_default.h"
#include "converter/ir/chunk.h"
#include "converter/ir/event_copies.h"

namespace traceconv::perfetto_writer {

// One track event that is to be written.
struct Step {
  enum class Form : uint8_t { kBegin, kEnd, kAsyncEnd, kNamedAsyncEnd, kComplete, kInstant, kFlowPoint, kCounter };

  Form form = Form::kBegin;
  StringId name = StringId::kNone;  // For a step without an event.
  int64_t time_ns = 0;
  uint64_t track_uuid = 0;
  uint64_t thread_uuid = 0;      // Of the thread whose CPU clock the event reads, or 0.
  const Event* event = nullptr;  // Of Form::kEnd, the slice's begin.
  const Event* end = nullptr;    // The kEnd of a kBegin.
};

// A thread's descriptor leaves the next uuid free for the counter of its CPU time.
inline uint64_t thread_time_uuid(uint64_t thread_uuid) { return thread_uuid + 1; }

struct Page {
  // Events in this batch will need no copy.
  void use(const ChunkPtr& source) {
    batch = source;
    rows = source->events;
  }
  // Makes sure that the events live as long as the page.
  [[gnu::always_inline]] void add(const Step& step) {
    const Event* event = keep(step.event);
    const Event* end = keep(step.end);
    Step& added = append_default(steps);  // Member by member: a whole copy would wait for the caller's stores.
    added.form = step.form;
    added.time_ns = step.time_ns;
    added.event = event;
    added.track_uuid = step.track_uuid;
    added.name = step.name;
    added.thread_uuid = step.thread_uuid;
    added.end = end;
  }
  [[gnu::always_inline]] const Event* keep(const Event* event) {
    return event == nullptr || lies_in(rows, event) ? event : copy(event);
  }
  [[gnu::noinline]] const Event* copy(const Event* event) {
    copied_bytes += event->data_size;
    return &*copies.emplace_back(*event);
  }
  void clear() {
    batch = nullptr;
    rows = {};
    copies.clear();
    copied_bytes = 0;
    steps.clear();
    packets.clear();
  }

  ChunkPtr batch;
  std::span<const Event> rows;  // Of `batch`.
  std::deque<OwnedEvent> copies;
  size_t copied_bytes = 0;
  std::vector<Step> steps;
  Buffer packets;  // Those that the ordered thread has written, and then the steps'.
};

// Where the parts of the writer put what they make.
class PageSink {
 public:
  virtual ~PageSink() = default;
  virtual void add(const Step& step) = 0;
  // For whole packets. Valid until the next call of either method.
  virtual Buffer& packets() = 0;
};

}  // namespace traceconv::perfetto_writer
