#pragma once

#include "converter/ir/losses.h"

namespace traceconv {

constexpr LossKind kCrossedAsync{
    "slices.crossed_async", "async slices end before ones that began inside them, which a viewer may leave unfinished",
    Severity::kNote};

}  // namespace traceconv
