#pragma once

#include <functional>

#include "app/cli/arguments.h"
#include "app/pipeline/convert.h"

namespace traceconv::cli {

// Calls `run`, which carries out `request`, and writes the file of --report.
Report with_report_file(const Request& request, const Arguments& arguments, const std::function<Report()>& run);

// Converts with a progress bar, and writes the file of --report.
Report run_request(Request request, const Arguments& arguments, const FormatList& formats);
Report run_request(Request request, const Arguments& arguments, const std::function<Report(const Request&)>& run);

// The same, and says how it went.
ExitCode run_and_say(Request request, const Arguments& arguments, const FormatList& formats);

}  // namespace traceconv::cli
