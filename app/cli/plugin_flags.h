#pragma once

#include "app/cli/arguments.h"
#include "app/cli/console.h"
#include "app/pipeline/format_list.h"

namespace traceconv::cli {

std::vector<Flag> plugin_flags();

// Loads those of --plugin and of TRACECONV_PLUGIN_PATH.
void add_plugins(const Arguments& arguments, Verbosity verbosity, FormatList& formats);

}  // namespace traceconv::cli
