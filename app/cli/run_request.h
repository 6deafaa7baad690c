#pragma once

#include <functional>

#include "app/cli/arguments.h"
#include "app/pipeline/convert.h"

namespace traceconv::cli {

// For a file that is written beside the request's outputs. Throws UsageError if the request reads it, or else, with
// `clash` as the cause, if it is one of them.
void check_extra_output(const std::string& path, const Request& request, std::string_view clash);

// Calls `run`, which carries out `request`, and writes the file of --report.
Report with_report_file(const Request& request, const Arguments& arguments, const std::function<Report()>& run);

// Converts with a progress bar, and writes the file of --report.
Report run_request(Request request, const Arguments& arguments, const FormatList& formats);

// The same, and says how it went.
ExitCode run_and_say(Request request, const Arguments& arguments, const FormatList& formats);

}  // namespace traceconv::cli
