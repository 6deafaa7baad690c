// Writes chosen packets of a trace as a trace of their own. A sequence's definitions are written when one of its
// packets needs them, and whatever counts from an earlier packet is made to count from the last one that was written.
#pragma once

#include "converter/base/output.h"
#include "readers/perfetto/copy/walker.h"

namespace traceconv::perfetto::cut {

class Choice;

class Part {
 public:
  // `choice` and `incremental` may be null.
  Part(Output& output, bool compresses, const Walker& walker, const Choice* choice, const NumberMap<bool>* incremental)
      : output_(output), compresses_(compresses), walker_(walker), choice_(choice), incremental_(incremental) {}

  // A packet that needs nothing from any other.
  void add_bytes(std::string_view packet);
  void add_definition(const Packet& packet, SequenceState& sequence, std::string_view payload);
  // A thread's track descriptor ties the sequence to the thread. This repeats it before the sequence's next event.
  void tie_to_thread(const SequenceState& sequence, std::string_view descriptor);
  // The packet with only these of its items, in their order.
  void add_items(const Packet& packet, SequenceState& sequence, std::span<const Item* const> items);
  // One item at another time. A complete slice becomes a begin or an end, by `phase`.
  void add_moved(const Packet& packet, SequenceState& sequence, const Item& item, int64_t time_ns, char phase = 0);
  void flush();

 private:
  // How far the part has come with a sequence.
  struct Written {
    uint64_t generation = 0;
    size_t definitions = 0;
    uint64_t ticks = 0;
    int64_t time_us = 0;
    int64_t thread_time_us = 0;
    SequenceBytes thread;  // A descriptor that is due.
    PagedMap<uint64_t, int64_t> totals;
    PagedMap<uint64_t, uint64_t> timebase_totals;
  };

  Written& written_of(const SequenceState& sequence) { return written_[sequence.index]; }
  Written& enter(const SequenceState& sequence);
  void add_state(const SequenceState& sequence, size_t end, Written& written);
  void add(const Packet& packet, const SequenceState& sequence, std::string_view payload, bool needs_state,
           int64_t moved_ns = kNoTime);
  void rewrite_track_event(const Packet& packet, SequenceState& sequence, bool is_moved, char phase);
  void rewrite_perf_sample(const Packet& packet, const SequenceState& sequence);
  void rewrite_samples(const SequenceState& sequence, std::span<const Item* const> items);

  Output& output_;
  bool compresses_;
  const Walker& walker_;
  const Choice* choice_;
  const NumberMap<bool>* incremental_;
  traceconv::NumberMap<uint32_t, Written> written_;  // By the sequence's index.
  Buffer packets_;
  Buffer packet_;
  Buffer payload_;
};

}  // namespace traceconv::perfetto::cut
