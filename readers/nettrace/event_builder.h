#pragma once

#include "readers/nettrace/activity_pairs.h"
#include "readers/nettrace/event_class.h"

namespace traceconv::nettrace {

// Completes the IR event of a row, by what its class means.
class EventBuilder {
 public:
  EventBuilder(const Workspace& workspace, const FileHeader& header, int64_t sample_interval_ns);

  // `event` comes with its time, track and cpu, `data` with its stack, and attributes() with its labels.
  // The views in `data` are valid until the next call.
  void build(EventClass& type, ByteCursor payload, Event& event, EventData& data);
  Buffer& attributes() { return attributes_; }
  // If the last event starts or stops an activity and has no id, ActivityPairs has to give it its key.
  const std::optional<ActivityPairs::Mark>& unpaired() const { return unpaired_; }

 private:
  void interpret(EventClass& type, ByteCursor& payload, Event& event, EventData& data);
  void restore(const EventClass& type, ByteCursor& payload, Event& event, EventData& data);
  void mark_activity(const EventClass& type, Event& event);
  ActivityPairs::Mark mark_of(const EventClass& type, const Event& event, const EventData& data) const;
  void mark_span(const EventClass& type, ByteCursor in, Event& event, EventData& data);
  void mark_jit(bool is_begin, ByteCursor in, Event& event, EventData& data);
  void mark_allocation(bool is_tick, ByteCursor in, Event& event, EventData& data);

  Catalog& catalog_;
  Losses& losses_;
  const FileHeader& header_;
  int64_t sample_interval_ns_;
  EventClass::Flavour flavour_ = EventClass::Flavour::kUsual;
  bool lacks_key_ = false;  // The event starts or stops an activity, and has no id.
  std::optional<ActivityPairs::Mark> unpaired_;
  Buffer fields_;
  Buffer attributes_;
  std::string name_;
  std::vector<FrameId> stack_;
  IdMap<TrackId, std::vector<uint64_t>> compiling_;  // The ids of the methods that each thread is compiling.
};

}  // namespace traceconv::nettrace
