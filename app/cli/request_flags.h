// The flags that the converting commands share, and the Request that they make.
#pragma once

#include <vector>

#include "app/cli/arguments.h"
#include "app/pipeline/format_list.h"
#include "app/pipeline/request.h"

namespace traceconv::cli {

// `own`, the command's flags, followed by the shared groups and the flags that the formats declare.
std::vector<FlagGroup> with_request_flags(FlagGroup own, const FormatList& formats);

// For a command that can write to standard output.
Flag compress_flag();

// Inputs and outputs are left to the command. Throws UsageError.
Request request_from(const Arguments& arguments, const FormatList& formats);

}  // namespace traceconv::cli
