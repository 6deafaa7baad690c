#pragma once

#include "converter/symbols/elf/elf_file.h"
#include "converter/symbols/names/symbol_table.h"

namespace traceconv::symbols {

// Adds "NAME@plt" for each stub through which x86-64 or arm64 code calls an import. `table` must be finished, since
// it names the targets of indirect functions. Throws InputError.
void add_plt_entries(const ElfFile& binary, SymbolTable& table);

}  // namespace traceconv::symbols
