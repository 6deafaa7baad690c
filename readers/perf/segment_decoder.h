#pragma once

#include <array>
#include <vector>

#include "readers/common/linux/event_header.h"
#include "readers/perf/event_types.h"
#include "readers/perf/sequencer.h"
#include "readers/perf/stack_builder.h"

namespace traceconv::perf {

// What all workers read.
struct DecodeContext {
  const Recording& recording;
  const Survey& survey;
  const Machine& machine;
  const EventTypes& types;
  TraceBuilder& trace;
};

struct DecodedSegment {
  TraceBuilder::Wanted wanted;  // Samples at other times are only there to be counted.
  std::shared_ptr<Chunk> rows;
  // The rows that the Sequencer has to finish.
  Chunk unfinished;
  std::vector<Dependency> dependencies;
};

// Turns the records of a segment into rows. Each worker has its own.
class SegmentDecoder {
 public:
  SegmentDecoder(const DecodeContext& context, RecentFrames& recent_frames);

  void decode(const Segment& segment, DecodedSegment& to);

 private:
  struct CachedThread {
    uint64_t key = 0;
    Machine::Thread thread;
  };
  // The losses that can happen to every sample are counted here, not under a lock.
  struct Counted {
    const LossKind* kind;
    uint64_t count = 0;
    uint64_t first_offset = 0;
  };

  void decode_whole_records();
  void decode_flat_samples();
  void prefetch_next_leaf(const EventInfo& event, RecordHeader header);
  void decode_sample(RecordHeader header, ByteCursor& in);
  void decode_switch(RecordHeader header, ByteCursor& in);
  bool merge_with_last_switch(const Event& row);
  void decode_deferred_stack(ByteCursor& in);
  bool add_described(const EventType& type, const Sample& sample, Event row, EventData data, const Dependency& needs);
  const Machine::Thread& thread_of(const SchedTask& task);
  void make_wakeup(const EventInfo& event, const Sample& sample, Event& row);
  void make_sched_switch(const EventInfo& event, const Sample& sample, Event& row);
  void add_group(const EventInfo& leader, const Sample& sample, Event row, const EventData& data, Dependency needs);
  void add_row(const Event& row, const EventData& data, const Dependency& needs);
  void count_what_is_left_out(const EventInfo& event, const Sample& sample);
  void lose(Counted& loss);

  // Sets `moment_` and `space_`.
  Event start_row(const Origin& origin, const ByteCursor& in, bool may_be_untimed = false);
  const Machine::Thread& thread(uint64_t key);

  const Recording& recording_;
  const Survey& survey_;
  const Machine& machine_;
  const EventTypes& types_;
  Losses& losses_;
  Window window_;
  StackBuilder stacks_;
  Buffer fields_;
  Buffer attributes_;
  EventHeaderDecoder event_headers_;
  Sample sample_;  // Cleared only when the layout changes.
  uint64_t sample_layout_ = 0;
  std::array<CachedThread, 256> threads_;

  const Segment* segment_ = nullptr;
  DecodedSegment* to_ = nullptr;
  std::optional<size_t> last_switch_;  // An index into its rows.
  bool is_in_order_ = true;
  int64_t last_time_ns_ = 0;
  uint64_t offset_ = 0;
  Moment moment_ = 0;
  const AddressSpace* space_ = nullptr;
  Counted branch_history_, registers_, aux_data_, no_format_, bad_payload_, bad_text_, bad_time_;
};

}  // namespace traceconv::perf
