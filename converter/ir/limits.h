// Limits of the IR. docs/limits.md states them.
#pragma once

#include <cstddef>

namespace traceconv {

constexpr size_t kMaxStackDepth = 65535;             // Chunk::add drops the frames at the root, as a counted loss.
constexpr size_t kMaxNameSize = 65535;               // Chunk::add cuts the name, as a counted loss.
constexpr size_t kMaxRecordSize = size_t{64} << 20;  // Readers refuse or skip a larger event, packet or block.
constexpr size_t kMaxNesting = 200;                  // Of values and fields. Readers enforce it; writers may recurse.

}  // namespace traceconv
