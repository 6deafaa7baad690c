// The three forms of perf.data: file, pipe and directory.
#pragma once

#include "converter/ir/workspace.h"
#include "readers/perf/recording.h"

namespace traceconv::perf {

bool has_perf_magic(std::string_view head);
bool is_perf_directory(const std::string& path);

// Reads the header, the attrs and the features, and lists the parts. Throws InputError if no record can be found.
void open_container(Recording& recording, const Workspace& workspace);

}  // namespace traceconv::perf
