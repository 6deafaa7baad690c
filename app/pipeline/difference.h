#pragma once

#include "app/pipeline/convert.h"
#include "converter/analysis/profile/function_table.h"

namespace traceconv {

// Reads the two inputs of `request` one after the other, and gives their difference to `table` and to its outputs: the
// second's stacks, and the first's with negative values and pprof's label for a base. Like convert(), it does not
// throw.
Report convert_difference(const Request& request, const FormatList& formats, FunctionTable& table);

}  // namespace traceconv
