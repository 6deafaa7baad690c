#pragma once

#include <span>

#include "app/pipeline/source.h"

namespace traceconv {

// Gives an origin to the processes that have a namesake in another run, and sorts them by it. The origin is the rank
// of the process's input, or else that input's name. `joined` gives the process that stands for each.
void tell_namesakes_apart(Catalog& catalog, std::span<const Source> sources, const IdMap<ProcessId, ProcessId>& joined);

}  // namespace traceconv
