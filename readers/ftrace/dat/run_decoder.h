// The second pass over a trace.dat: records become rows.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "readers/common/linux/event_header.h"
#include "readers/ftrace/dat/frame_cache.h"
#include "readers/ftrace/dat/survey.h"

namespace traceconv::ftrace {

struct DecodeJob {
  // A marker whose track only the ordered thread can add.
  struct WaitingMarker {
    size_t row;
    std::string text;
  };

  const Run* run = nullptr;
  const Run* following = nullptr;  // The next run of the stream, if it has leading stacks.
  // Two instances may both have recorded the scheduler. In all but one, its events are plain records.
  bool gives_switches = true;
  bool gives_wakeups = true;
  bool trace_has_calls = false;
  int64_t next_first_ns = 0;  // No row of a later job is earlier.

  std::shared_ptr<Chunk> chunk;
  std::vector<WaitingMarker> markers;
  uint64_t joined_kernel_stacks = 0;
  uint64_t joined_user_stacks = 0;
};

// Each thread has its own.
class RunDecoder {
 public:
  RunDecoder(const DatContext& context, TrackId global_track);
  void decode(DecodeJob& job);

 private:
  void decode_pages(const Run& run, size_t skip, size_t limit);
  bool add_copied(const EventClass& event, std::string_view payload);
  void add_record(const EventClass& event, std::string_view payload);
  void shape_sched(const EventClass& event, std::string_view payload, Event& row) const;
  // These return false if the payload does not fit its format.
  bool pack_fields(const EventClass& event, std::string_view payload);
  bool add_tracepoint(const EventClass& event, std::string_view payload);
  bool add_special(const EventClass& event, std::string_view payload);
  bool add_described(const EventClass& event, std::string_view payload, Event row);
  bool add_call(const EventClass& event, std::string_view payload, Event row);
  bool add_marker(const EventClass& event, std::string_view payload, Event row);
  bool add_printk(const EventClass& event, std::string_view payload, const Event& row);
  bool add_stack(const EventClass& event, std::string_view payload, const Event& row);
  void add_undecoded(const EventClass& event, std::string_view payload);
  void add_row(const Event& row, EventData data);

  std::string_view message_text(std::string_view bytes);
  TrackId track_of(int64_t tid) const { return context_.tasks.find(context_.tasks.life(tid, time_ns_), cpu_); }
  void lose(const LossKind& kind, const EventClass& event) const;

  const DatContext& context_;
  const KernelAbi abi_;
  const TrackId global_track_;
  RunLoader loader_;
  FrameCache frames_;
  EventHeaderDecoder event_headers_;

  DecodeJob* job_ = nullptr;
  uint16_t cpu_ = 0;
  bool copies_plainly_ = false;
  Place place_;  // Of the page, or of the compressed run.
  int64_t time_ns_ = 0;
  int32_t tid_ = 0;
  TrackId track_ = TrackId::kNone;
  Role last_role_ = Role::kUserStack;  // Says which stacks the last row can still take.
  int32_t last_tid_ = 0;

  Buffer instance_arg_;
  Buffer fields_;
  Buffer attributes_;
  Buffer text_;
  std::string scratch_;
  std::vector<FrameId> stack_;
};

}  // namespace traceconv::ftrace
