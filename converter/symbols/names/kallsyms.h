// The kernel's own list of its symbols: lines of "ADDRESS TYPE NAME [MODULE]".
#pragma once

#include <map>
#include <memory>
#include <string>

#include "converter/base/os/file.h"
#include "converter/symbols/names/symbol_table.h"

namespace traceconv::symbols {

struct Kallsyms {
  SymbolTable kernel;  // Empty if the addresses were hidden.
  std::map<std::string, SymbolTable, std::less<>> modules;
  std::map<std::string, uint64_t, std::less<>> references;  // _text and _stext, which aliases may hide in `kernel`.

  size_t memory() const;
};

// The kernel makes up /proc/kallsyms slowly as it is read, so a caller that needs less can stop at the end of its code.
enum class KallsymsPart : uint8_t { kKernelCode, kAll };
std::shared_ptr<Kallsyms> read_kallsyms(const File& file, KallsymsPart part);

}  // namespace traceconv::symbols
