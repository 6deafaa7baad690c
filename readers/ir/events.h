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

  // Throws InputError, having added nothing.
  void decode(const Wire& in, const IdLimits& limits, Chunk& to);

 private:
  void decode_value(const Wire& in, const IdLimits& limits, Event& row) const;
  uint64_t decode_scheduling(const Wire& in, const IdLimits& limits, const Event& row) const;

  const Catalog& catalog_;
  const Definitions& definitions_;
  bool with_args_;
  std::vector<FrameId> stack_;
  Buffer attributes_;
};

}  // namespace traceconv::ir_reader
