// The symbol tables that simpleperf stores in its recordings.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "converter/base/byte_cursor.h"
#include "converter/base/memory_budget.h"
#include "converter/ir/code.h"

namespace traceconv::perf {

// The symbols of one file.
struct EmbeddedFile {
  enum class Type : uint32_t { kKernel, kKernelModule, kElf, kDex, kSymbolMap };
  struct Entry {
    uint64_t start;
    uint64_t size;
    std::string name;
  };

  Type type = Type::kKernel;
  uint64_t text_address = 0;
  std::optional<uint64_t> text_offset;  // In the file; for a kernel module, in its mapping.
  bool is_jit = false;                  // Its symbols have run-time addresses.
  std::vector<Entry> symbols;           // By start.

  // Empty if no symbol holds the address.
  std::string_view name_at(const Mapping& mapping, uint64_t address) const;
};

class EmbeddedSymbols {
 public:
  explicit EmbeddedSymbols(MemoryBudget& budget) : charge_(budget, "symbols in the recording") {}

  // These throw InputError, and keep the files before the damage.
  void read_packed_files(ByteCursor in);
  void read_protobuf_files(ByteCursor in);
  void read_kallsyms(std::string_view text);

  const EmbeddedFile* find(std::string_view path) const;

 private:
  void add(std::string_view path, EmbeddedFile file);

  std::map<std::string, EmbeddedFile, std::less<>> files_;
  MemoryCharge charge_;
};

}  // namespace traceconv::perf
