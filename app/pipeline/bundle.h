// An archive of one trace and what belongs to it: binaries, the maps of JIT compilers, notes.
#pragma once

#include <string_view>

#include "app/pipeline/format_list.h"

namespace traceconv {

// Makes `input`, which is a bundle, stand for its only member that a reader knows: the one named `from`, or any.
// Failing that, for a trace in a foreign format, which detection refuses by name. Throws InputError.
// Returns whether it passed over the folder of a CTF trace, as perfcollect may pack one beside a perf.data.
bool choose_trace(Input& input, const FormatList& formats, std::string_view from, const FormatOptions& options);

}  // namespace traceconv
