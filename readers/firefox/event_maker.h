// Goes through the tables of threads and counters, and has workers make their events.
#pragma once

#include <memory>
#include <vector>

#include "readers/firefox/marker_pairs.h"
#include "readers/firefox/rows.h"
#include "readers/firefox/sample_kinds.h"

namespace traceconv::firefox {

class EventMaker {
 public:
  struct Thread {
    TrackId track;
    std::shared_ptr<const Meta> meta;
    std::shared_ptr<const Lookup> lookup;
  };

  EventMaker(TraceBuilder& trace, const Document& document);

  void add_samples(const Thread& thread, const Value& table, const SampleKind& kind);
  void add_markers(const Thread& thread, const Value& table);
  // `track` is what the counter's tracks are to be like.
  void add_counter(const Track& track, const Meta& meta, const Value& table);
  void finish() { jobs_.drain(); }

 private:
  RowBatch& next_batch(const Thread& thread);
  LentStacks::Stack lend(const Stacks& stacks, double index);
  void commit(RowBatch& batch);
  void add_value(TrackId track, int64_t time_ns, double value, uint8_t flags);
  void add_gecko_markers(const Thread& thread, const Value& table);
  void add_processed_markers(const Thread& thread, const Value& table);

  TraceBuilder& trace_;
  const Document& document_;
  const TypeId counter_type_;
  uint64_t batch_count_ = 0;
  LentStacks lent_;
  std::weak_ptr<const Lookup> lent_from_;  // Whose numbers `lent_` goes by.
  bool lends_more_ = true;
  std::vector<FrameId> stack_;
  MarkerPairs pairs_;
  OrderedJobs<RowBatch> jobs_;
};

}  // namespace traceconv::firefox
