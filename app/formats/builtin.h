#pragma once

#include "app/pipeline/format_list.h"

namespace traceconv {

// The one list of the formats that are built in.
FormatList builtin_formats();

}  // namespace traceconv
