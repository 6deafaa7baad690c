// The PERF_RECORD lines that `--show-task-events` and its like add.
#pragma once

#include <string_view>

#include "converter/ir/workspace.h"
#include "readers/perf_script/rows.h"

namespace traceconv::perf_script {

// `text` starts with kSideRecordPrefix, and `parsed` has the columns before it. False if the record makes no sense.
bool add_side_record(std::string_view text, ParsedRow parsed, Place place, const Workspace& workspace, ParsedBlock& to);

}  // namespace traceconv::perf_script
