#pragma once

#include "converter/ir/workspace.h"
#include "readers/perf/recording.h"

namespace traceconv::perf {

// A temporary copy of `part` in which compressed records have given way to the records inside them.
// All of a part's compressed records are one zstd stream, so they cannot be decoded where they lie.
Part inflate_part(const Part& part, Recording& recording, const Workspace& workspace);

}  // namespace traceconv::perf
