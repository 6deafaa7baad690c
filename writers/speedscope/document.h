// The text of the file: one profile after another, and then their frames.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "writers/speedscope/frame_table.h"

namespace traceconv::speedscope_writer {

// What one profile shows.
struct Heading {
  TrackId track = TrackId::kNone;
  uint32_t lane = 0;     // For slices that overlap those of the track.
  std::string event;     // As --event has it.
  std::string unit;      // As pprof spells it.
  bool is_best = false;  // The viewer opens the heaviest of these.
};

// It writes only what the viewer accepts, and counts the rest.
class Document {
 public:
  Document(const Workspace& workspace, Output& output);

  FrameTable& frames() { return frames_; }

  // Each ends the profile before it.
  void begin_samples(const Heading& heading);
  void begin_slices(const Heading& heading, int64_t first_ns, int64_t last_ns);

  void add_sample(std::span<const uint32_t> leaf_first, int64_t weight);
  // In order of their start, parents first.
  void add_slice(std::string_view name, int64_t start_ns, int64_t end_ns);

  void finish();

 private:
  enum class Open : uint8_t { kNothing, kSamples, kSlices };
  struct Slice {
    uint32_t frame;
    int64_t end;
  };

  void begin(const Heading& heading, Open kind);
  void end_profile();
  void close_slices(int64_t until);
  void add_event(char type, uint32_t frame, int64_t at);
  void flush_if_full();

  Workspace workspace_;
  Output& output_;
  FrameTable frames_;
  Buffer text_;

  uint64_t profiles_ = 0;
  uint64_t active_ = 0;
  std::optional<int64_t> active_total_;
  uint64_t too_deep_ = 0;
  uint64_t negative_ = 0;

  // Of the profile at hand.
  Open open_ = Open::kNothing;
  bool is_best_ = false;
  bool is_empty_ = true;
  int64_t total_ = 0;
  Buffer weights_;
  std::optional<BlockStore> earlier_weights_;
  int64_t origin_ns_ = 0;
  int64_t end_value_ = 0;
  std::vector<Slice> slices_;
};

}  // namespace traceconv::speedscope_writer
