// Which function, and which calls inlined into it, each address of one compilation unit belongs to.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <vector>

namespace traceconv::symbols {

class UnitIndex {
 public:
  struct Scope {
    Dwarf_Die die{};
    uint32_t caller = 0;  // The scope that this one was inlined into; 0 for a real function.
  };

  explicit UnitIndex(Dwarf_Die unit);

  // The innermost scope, or 0.
  uint32_t find(uint64_t address) const;
  const Scope& operator[](uint32_t scope) const { return scopes_[scope]; }

 private:
  struct Range {
    uint64_t start = 0;
    uint64_t end = 0;
    uint32_t scope = 0;
  };
  // From this address to the next step's.
  struct Step {
    uint64_t start = 0;
    uint32_t scope = 0;
  };

  void collect(Dwarf_Die parent, uint32_t scope, unsigned depth, std::vector<Range>& ranges);
  void flatten(std::vector<Range>& ranges);

  std::vector<Scope> scopes_{1};
  std::vector<Step> steps_;
};

// Calls `visit(start, end)` for the code of a unit or function. The linker leaves discarded code at address 0 or 1.
template <typename Visit>
void for_each_code_range(Dwarf_Die& die, const Visit& visit) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;) {
    if (start > 1 && start < end) visit(start, end);
  }
}

}  // namespace traceconv::symbols
