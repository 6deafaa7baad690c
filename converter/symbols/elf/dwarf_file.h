#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <memory>

#include "converter/symbols/elf/elf_file.h"

namespace traceconv::symbols {

// libdw's view of a file, with only the sections that one job needs in memory. For one thread at a time.
class DwarfFile {
 public:
  enum class Use : uint8_t { kCallFrames, kSourceLines };

  // Throws InputError.
  DwarfFile(std::shared_ptr<const ElfFile> file, Use use);

  Dwarf* get() const { return dwarf_.get(); }
  size_t memory() const { return bytes_; }

 private:
  std::shared_ptr<const ElfFile> file_;
  ElfHandle elf_;
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
  size_t bytes_ = 0;
};

}  // namespace traceconv::symbols
