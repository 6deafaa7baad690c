#pragma once

#include <vector>

#include "converter/ir/chunk.h"
#include "readers/ir/definitions.h"

namespace traceconv::ir_reader {

// How many ids of each kind were defined before an event.
struct IdLimits {
  uint32_t types;
  uint32_t tracks;
  uint32_t frames;
};

// Checks Event messages and adds them to a chunk. Each worker's job has its own.
class EventDecoder {
 public:
  EventDecoder(const Catalog& catalog, const Definitions& definitions, bool with_args)
      : catalog_(catalog), definitions_(definitions), with_args_(with_args) {}

  // Throws InputError, having added nothing. The bytes of `in` must outlive the next call.
  void decode(const Wire& in, const IdLimits& limits, Chunk& to);

 private:
  std::span<const FrameId> decode_stack(const Wire& in, uint32_t frame_limit);
  std::string_view keep_shared_root(std::string_view packed);
  void decode_value(const Wire& in, const IdLimits& limits, Event& row) const;
  uint64_t decode_scheduling(const Wire& in, const IdLimits& limits, const Event& row) const;

  const Catalog& catalog_;
  const Definitions& definitions_;
  bool with_args_;
  // The last stack, at the end of `frames_`, and its bytes if it was packed.
  std::vector<FrameId> frames_;
  size_t depth_ = 0;
  std::string_view packed_;
  std::vector<FrameId> leaves_;
  Buffer attributes_;
};

}  // namespace traceconv::ir_reader
