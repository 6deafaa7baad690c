#pragma once

#include "converter/cli/arguments.h"
#include "converter/pipeline/convert.h"

namespace traceconv::cli {

// Converts, and writes the file of --report.
Report convert_and_report(const Request& request, const Arguments& arguments, const FormatList& formats);

// The same, with a progress bar.
Report run_request(Request request, const Arguments& arguments, const FormatList& formats);

// The same, and says how it went.
ExitCode run_and_say(Request request, const Arguments& arguments, const FormatList& formats);

}  // namespace traceconv::cli
