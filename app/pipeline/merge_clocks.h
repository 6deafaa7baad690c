#pragma once

#include <map>
#include <span>

#include "app/pipeline/source.h"
#include "converter/ir/losses.h"

namespace traceconv {

// Whether the two were recorded on different machines, or with a restart between them, as far as they say.
bool are_different_boots(const TraceInfo& a, const TraceInfo& b);

// Sets each source's offset so that all are on the clock of the first one with times, and then moves them by
// `user_offsets_ns`. A clock that cannot be related is reported, and its times stay. Finds the parts of
// splits. Returns the merged trace's info.
TraceInfo merge_clocks(std::span<Source> sources, const std::map<size_t, int64_t>& user_offsets_ns, Losses& losses);

}  // namespace traceconv
