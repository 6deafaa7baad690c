// --tick-hz, for traces whose clock counts ticks at a rate that the file does not hold.
#pragma once

#include <cstdint>
#include <optional>

#include "converter/ir/options.h"

namespace traceconv {

FormatFlag tick_hz_flag();
std::optional<int64_t> tick_hz_from(const FormatOptions& options);

// Saturates.
int64_t ticks_to_ns(int64_t ticks, int64_t hz);

}  // namespace traceconv
