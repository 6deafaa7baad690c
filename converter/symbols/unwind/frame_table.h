#pragma once

#include <optional>
#include <string>
#include <vector>

#include "converter/symbols/elf/elf_file.h"
#include "converter/symbols/unwind/frame_program.h"

namespace traceconv::symbols {

// One section of call frame information. It does not change once it is made, so all workers use it at once; libdw's
// needs a lock, and took a third of a conversion. An entry that is damaged has no rules.
class FrameTable {
 public:
  enum class Kind : uint8_t { kEhFrame, kDebugFrame };

  // Throws InputError.
  FrameTable(const ElfFile& file, Kind kind);

  std::optional<FrameRule> rule_at(uint64_t address) const;
  size_t memory() const { return bytes_.capacity() + functions_.capacity() * sizeof(Function); }

 private:
  struct Function {
    uint64_t start;
    uint32_t size;
    uint32_t entry;  // An offset into the section.
  };
  struct Entry {
    ByteCursor body;
    std::optional<uint64_t> common;  // Where its CommonEntry is, unless it is one.
    uint64_t end;
  };

  void read_eh_frame(const ElfFile& file);
  void index_functions();
  Entry entry_at(uint64_t offset) const;
  CommonEntry common_entry_at(uint64_t offset) const;

  Kind kind_;
  bool is_arm_;
  ByteOrder order_;
  uint64_t address_ = 0;
  std::string bytes_;
  std::vector<Function> functions_;  // By start.
};

}  // namespace traceconv::symbols
