#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <vector>

#include "converter/ir/chunk.h"
#include "readers/jfr/fields.h"
#include "readers/jfr/open_chunk.h"

namespace traceconv::jfr {

// Turns the events of one chunk into rows, whose tracks are Seats. For one thread.
class EventDecoder {
 public:
  EventDecoder(const OpenChunk& chunk, FrameNames& frame_names, Losses& losses);

  // Takes whole records, until `in` is empty or the rows are large: a few bytes can refer to a deep stack.
  void decode(ByteCursor& in, Chunk& rows);

 private:
  void count_losses();
  void read_event(const Layout& layout, ByteCursor in);
  void find_stack(uint64_t key);
  int64_t read_operand(const Member& member, ByteCursor in) const;
  void add_rows(const Layout& layout, Chunk& rows);
  void add_timed_sample(const Layout& layout, Chunk& rows);
  void add_wall_samples(const Layout& layout, Chunk& rows);
  void add_wait(const Layout& layout, Chunk& rows);
  void add_counter(const Layout& layout, TrackId seat, uint64_t value, uint8_t flags, Chunk& rows) const;
  void weigh(int64_t period);
  void put_subject_on_stack(const Layout& layout);
  std::string_view subject(const Layout& layout);

  const OpenChunk& chunk_;
  const TickClock& clock_;
  const Sampling& sampling_;
  Losses& losses_;
  FrameNames& frame_names_;
  FieldPacker packer_;
  Stacks late_stacks_;  // Those that the pools do not hold.
  tsl::robin_map<uint32_t, Stacks::Stack, NumberHash> late_entries_;
  tsl::robin_map<uint32_t, FrameId, NumberHash> subject_frames_;
  Buffer scratch_;

  // The event being decoded.
  Event row_;
  EventData data_;
  int64_t duration_ns_ = 0;
  std::array<int64_t, 3> operands_{};
  Buffer fields_;
  Buffer labels_;
  std::vector<FrameId> stack_;

  uint64_t stacks_ = 0;
  uint64_t states_ = 0;
  uint64_t truncated_ = 0;
  uint64_t without_period_ = 0;
};

}  // namespace traceconv::jfr
