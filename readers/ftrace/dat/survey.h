// The first pass over a trace.dat. It finds what must be known before any row is released: the threads with their
// names and processes, and when each run starts.
#pragma once

#include <vector>

#include "readers/ftrace/dat/event_classes.h"
#include "readers/ftrace/dat/runs.h"
#include "readers/ftrace/tasks.h"

namespace traceconv::ftrace {

// What both passes work with.
struct DatContext {
  const Input& input;
  const DatFile& file;
  EventClasses& classes;
  const KernelSymbols& symbols;
  Tasks& tasks;
  TraceBuilder& trace;
};

// Fills in the runs, the tasks and the trace's count of lost events.
void survey(const DatContext& context, std::vector<Run>& runs);

}  // namespace traceconv::ftrace
