#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "converter/symbols/elf/elf_file.h"

namespace traceconv::symbols {

// Named address ranges. Only the names that are asked for are read and demangled. Once it is finished, threads may
// share it.
class SymbolTable {
 public:
  enum class Binding : uint8_t { kWeak, kLocal, kGlobal };  // From the least wanted among aliases.

  struct Entry {
    uint64_t start = 0;
    uint32_t size = 0;
    uint32_t name = 0;   // An offset into the names of `source`.
    uint8_t source = 0;  // 0 for the table's own names.
    Binding binding = Binding::kGlobal;
    bool open_ended = false;  // It has no size of its own: it ends at the next symbol, or after `size` bytes.
    uint32_t enclosing = 0;   // The index, plus one, of an earlier entry that reaches beyond this one.
  };

  struct Name {
    std::string readable;
    std::string mangled;
  };

  // Both return a value for an Entry's field.
  uint8_t add_source(std::shared_ptr<const ElfFile> file, const Section& strings);
  uint32_t add_name(std::string_view name);
  void reserve_more(size_t count, size_t name_bytes = 0) {
    entries_.reserve(entries_.size() + count);
    names_.reserve(names_.size() + name_bytes);
  }
  void add(const Entry& entry) { entries_.push_back(entry); }
  // Makes the entries so far searchable. Open-ended ones get their sizes, which later entries do not change.
  void finish();

  bool empty() const { return entries_.empty(); }
  const std::vector<Entry>& entries() const { return entries_; }
  // The same entry for all aliases, or null.
  const Entry* find(uint64_t address) const {
    size_t passed = 0;
    return find(address, passed);
  }
  // For ascending addresses, most of which then need no search. `passed` starts at 0.
  const Entry* find(uint64_t address, size_t& passed) const;
  // Chooses among the aliases of what find() returned, as perf does.
  Name best_name(const Entry& found) const;
  std::string raw_name(const Entry& entry) const;

  size_t memory() const { return entries_.size() * sizeof(Entry) + names_.size(); }

 private:
  struct Source {
    std::shared_ptr<const ElfFile> file;
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  std::vector<Entry> entries_;  // By start; aliases in the order in which they were added.
  size_t finished_ = 0;
  std::vector<Source> sources_;
  std::string names_;
};

}  // namespace traceconv::symbols
