#pragma once

namespace traceconv::cli {

// Sets up signals and the allocator for the whole process. Call it before any other thread starts.
void set_up_process();

}  // namespace traceconv::cli
