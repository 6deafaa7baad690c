#pragma once

#include <memory>

#include "converter/symbols/finder.h"
#include "converter/symbols/names/symbol_table.h"

namespace traceconv::symbols {

// The symbols of a binary, by link address: .symtab (its own, its debug file's or MiniDebugInfo's), .dynsym and the
// PLT. Of a kernel module, by offset from its start. `debug_file` may be null. Throws InputError.
std::shared_ptr<const SymbolTable> elf_symbols(Cache& cache, const SharedElf& binary, const SharedElf& debug_file);

// The link address of a symbol in .symtab, which need not be code. Throws InputError.
std::optional<uint64_t> address_of_symbol(const ElfFile& file, std::string_view name);

}  // namespace traceconv::symbols
