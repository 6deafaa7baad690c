// Inlined functions, files and lines, from DWARF.
#pragma once

#include "converter/symbols/names/naming.h"

namespace traceconv::symbols {

// Replaces the symbol of each named request with one that has its source lines. The requests are sorted link addresses.
// Damaged debug information is counted, and leaves the names as they are.
void add_source_lines(Naming& naming, const SharedElf& debug_file);

}  // namespace traceconv::symbols
