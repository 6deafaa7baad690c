// What each part needs beside the events between its edges.
#pragma once

#include "readers/perfetto/copy/choice.h"
#include "readers/perfetto/copy/scheduling.h"

namespace traceconv::perfetto::cut {

struct PartPlan {
  // Items from outside, by id, each with a time just beyond the nearer edge. They keep their order, a nanosecond apart,
  // as viewers have no rule for equal times on different CPUs. The id after that of a complete slice is its end.
  std::vector<Timed> moves;
  Scheduling::Additions scheduling;
  NumberMap<bool> tracks;  // The uuids that its events use.
  bool has_events = false;
};

// Takes a pass. `choice` may be null.
std::vector<PartPlan> plan_parts(Walked& trace, const Survey& survey, const Choice* choice, const Edges& edges);

}  // namespace traceconv::perfetto::cut
