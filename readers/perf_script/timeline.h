#pragma once

#include <cstdint>

#include "converter/ir/reader.h"
#include "readers/perf_script/survey.h"

namespace traceconv::perf_script {

// Emits the survey's rows as events, with exact watermarks. Its types and tasks must be in the catalog.
void emit_rows(const Survey& survey, int64_t shift_ns, TraceBuilder& trace);

}  // namespace traceconv::perf_script
