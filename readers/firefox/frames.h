// Turns a frame table into frames of the catalog.
#pragma once

#include <vector>

#include "readers/firefox/libraries.h"
#include "readers/firefox/tables.h"

namespace traceconv::firefox {

struct Frames {
  std::vector<FrameId> as_leaf;
  std::vector<FrameId> as_caller;  // Empty if they are the same.
  uint64_t bad_indexes = 0;
};

// `tables` is the outline that has `frameTable`, and `shared` the one that has `sources`.
Frames read_frames(TraceBuilder& trace, const Document& document, const Value& tables, const Value& shared,
                   const Strings& strings, Libraries& libraries);

}  // namespace traceconv::firefox
