// A pprof profile may name functions, such as its allocator's, that are to be hidden with all that they call.
#pragma once

#include <memory>

#include "converter/ir/writer.h"

namespace traceconv {

// Gives `writer` the stacks that `go tool pprof` would show. It is `writer` itself if the trace has no such patterns.
std::unique_ptr<Writer> without_dropped_frames(const Workspace& workspace, std::unique_ptr<Writer> writer);

}  // namespace traceconv
