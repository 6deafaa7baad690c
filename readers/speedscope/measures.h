// What the numbers of each profile in a file stand for.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "converter/ir/reader.h"
#include "readers/speedscope/document.h"

namespace traceconv::speedscope {

struct Measure {
  TypeId type = TypeId::kNone;  // kNone for a part that is empty.
  int64_t scale = 1;            // To nanoseconds, or to a unit in which the values are whole.
  bool is_time = false;
};

// One for each part. Those of one unit and event share a type, and that of the active part is the main one.
std::vector<Measure> choose_measures(const Document& document, TraceBuilder& trace, std::string_view file);

// Whether the part's events are slices. Events in any other unit only spell out a flame graph.
inline bool has_slices(const Part& part, const Measure& measure) { return part.has_events() && measure.is_time; }

// Whether `value` times `scale` is a whole number, but for the noise of a double.
bool is_whole_at(double value, int64_t scale);

}  // namespace traceconv::speedscope
