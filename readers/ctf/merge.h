#pragma once

#include <vector>

#include "readers/ctf/timeline.h"

namespace traceconv::ctf {

// The second pass. Workers decode the pieces; their events and the gaps go to `timeline` in time order, with
// watermarks.
void merge_pieces(const std::vector<Stream>& streams, const Survey& survey, Timeline& timeline, TraceBuilder& trace);

}  // namespace traceconv::ctf
