#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <memory>
#include <string>

#include "converter/symbols/elf/elf_file.h"

namespace traceconv::symbols {

// The bytes of a section that may be compressed. Throws InputError.
std::string read_inflated(const ElfFile& file, const Section& section);

// libdw's view of a file, with only the sections for source lines in memory. For one thread at a time.
class DwarfFile {
 public:
  // Throws InputError.
  explicit DwarfFile(std::shared_ptr<const ElfFile> file);

  Dwarf* get() const { return dwarf_.get(); }
  size_t memory() const { return bytes_; }

 private:
  std::shared_ptr<const ElfFile> file_;
  ElfHandle elf_;
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
  size_t bytes_ = 0;
};

}  // namespace traceconv::symbols
