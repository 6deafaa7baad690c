#pragma once

namespace traceconv {

// Frees the used chunks that Chunk::create() would hand out again. Safe on any thread.
void free_spare_chunks();

}  // namespace traceconv
