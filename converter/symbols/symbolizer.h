#pragma once

#include <cstdint>

#include "converter/ir/frame_counts.h"
#include "converter/ir/workspace.h"
#include "converter/symbols/binaries.h"

namespace traceconv::symbols {

// Names the frames that have no symbol, in the modules with `look_up`. Called once, after all inputs are read.
// `leaf_samples` counts the events whose stack ends in each frame, so that losses can rank the modules.
void symbolize(const Workspace& workspace, Binaries& binaries, bool debug_info, const FrameCounts& leaf_samples);

// Loads the names of a kernel on a worker, for symbolize() to find later. A running kernel is slow to list them.
Task preload_kernel(const Workspace& workspace, Binaries& binaries, const Module& kernel);

}  // namespace traceconv::symbols
