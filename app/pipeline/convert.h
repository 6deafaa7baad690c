#pragma once

#include "app/pipeline/format_list.h"
#include "app/pipeline/report.h"
#include "app/pipeline/request.h"

namespace traceconv {

// Runs one conversion on this thread and its workers. It does not throw: a failure is in the report, and leaves the
// outputs as they were. `binaries` may be shared by conversions that run at once; with null it has its own.
Report convert(const Request& request, const FormatList& formats, symbols::Binaries* binaries = nullptr);

// Throws UsageError for options that make no sense, whatever the inputs hold. convert() starts with it.
void check_request(const Request& request, const FormatList& formats);

}  // namespace traceconv
