#pragma once

#include "converter/ir/workspace.h"
#include "converter/symbols/jitdump.h"
#include "readers/perf/range_history.h"
#include "readers/perf/recording.h"

namespace traceconv::perf {

// Which function of a jitdump was at each address, on the recording's clock.
RangeHistory jit_history(const symbols::JitDump& dump, const Recording& recording, const Workspace& workspace);

}  // namespace traceconv::perf
