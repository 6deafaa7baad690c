#pragma once

#include "converter/ir/reader.h"

namespace traceconv::folded {

Match sniff_folded(const Input& input, const FormatOptions& options);

}  // namespace traceconv::folded
