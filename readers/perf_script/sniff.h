#pragma once

#include "converter/ir/reader.h"

namespace traceconv::perf_script {

Match sniff_script(const Input& input, const FormatOptions& options);

}  // namespace traceconv::perf_script
