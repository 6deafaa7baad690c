#pragma once

#include <cstdint>

#include "converter/ir/catalog.h"
#include "converter/ir/event.h"

namespace traceconv {

// A slice, or a point that keeps its place among the slices. The pointers are valid during the sink's call.
struct FoldedSlice {
  const Event* event = nullptr;  // The kBegin or kComplete, or the point.
  const Event* end = nullptr;    // The kEnd of a kBegin.
  int64_t end_ns = 0;            // A point ends where it starts.
  uint32_t lane = 0;             // 0 is the track itself. A slice that would overlap another there gets a higher one.

  bool unfinished() const { return event->kind == Kind::kBegin && end == nullptr; }
};

class FoldedSliceSink {
 public:
  virtual ~FoldedSliceSink() = default;
  virtual void on_slice(const FoldedSlice& slice) = 0;
  // Called before on_slice() for each slice that has a length, and before on_slice() of any slice that starts at or
  // after its end. A format in which ends must precede the begins of the same time writes the end here.
  virtual void on_placed(const FoldedSlice& /*slice*/) {}
};

inline bool is_flow_point(Kind kind) { return kind >= Kind::kFlowStart && kind <= Kind::kFlowEnd; }

// Appends all that a slice carries as attributes: fields become args, the end's args replace the begin's of the same
// key, and two thread times become a time and a duration. `end` may be null. Safe on any thread.
void append_merged_attributes(const Catalog& catalog, const Event& event, const Event* end, Buffer& to);

}  // namespace traceconv
