#pragma once

#include "converter/symbols/finder.h"
#include "converter/symbols/names/symbol_table.h"

namespace traceconv::symbols {

// Adds the functions of .gopclntab, the table that a Go program needs for itself and so keeps when it is stripped.
// Knows the tables of Go 1.16 and later. Throws InputError if the table is damaged.
void add_go_functions(const SharedElf& binary, SymbolTable& table);

}  // namespace traceconv::symbols
