// Turns one profile of a file into rows.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "readers/common/chunk_filler.h"
#include "readers/speedscope/document.h"
#include "readers/speedscope/measures.h"

namespace traceconv::speedscope {

class PartRows {
 public:
  PartRows(const Document& document, const Part& part, const Measure& measure, TrackId track, TraceBuilder& trace);

  // Returns whether there are more. For one thread at a time.
  bool fill(ChunkFiller& to) { return part_.has_events() ? fill_events(to) : fill_samples(to); }
  void count_losses();

 private:
  bool fill_samples(ChunkFiller& to);
  bool fill_events(ChunkFiller& to);
  void add_event(const FrameEvent& event, ChunkFiller& to);
  void add_sample_of_open_frames(int64_t amount, ChunkFiller& to);
  void close(uint32_t frame, ChunkFiller& to);
  int64_t scaled(double value);
  FrameId frame_at(uint64_t index);
  const Line& line_of(FrameId frame) const;
  std::string_view name_of(FrameId frame) const;

  const Document& document_;
  const Part& part_;
  const Measure& measure_;
  TraceBuilder& trace_;
  MemoryCharge charge_;
  Event row_;
  std::vector<FrameId> stack_;

  json::ColumnCursor samples_;
  json::ColumnCursor weights_;
  uint64_t samples_left_;
  bool lays_out_;

  size_t next_block_;
  Buffer scratch_;
  std::string_view events_;  // What is left of a block.
  int64_t now_ = kInt64Min;
  std::vector<uint32_t> open_;  // The file's numbers of the frames, outermost first.

  uint64_t without_weight_ = 0, rounded_ = 0, unknown_frames_ = 0, bad_events_ = 0, early_ = 0, stray_ = 0;
  uint64_t with_place_ = 0;
};

}  // namespace traceconv::speedscope
