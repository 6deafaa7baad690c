#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace traceconv::ftrace {

// The functions in a trace's copy of /proc/kallsyms, which is parsed when first needed. Safe on any thread.
class KernelSymbols {
 public:
  struct Function {
    uint64_t address = 0;
    std::string_view name;  // Valid UTF-8.
  };

  // `kallsyms` must outlive this.
  explicit KernelSymbols(std::string_view kallsyms) : kallsyms_(kallsyms) {}

  bool empty() const { return functions().empty(); }
  uint64_t lowest_address() const { return empty() ? UINT64_MAX : functions().front().address; }
  // Null if no function holds the address.
  const Function* find(uint64_t address) const;
  // The function's name, or else the address in hex, which is kept in `scratch`.
  std::string_view name_or_address(uint64_t address, std::string& scratch) const;

 private:
  const std::vector<Function>& functions() const;
  void parse() const;

  std::string_view kallsyms_;
  mutable std::once_flag parsed_;
  mutable std::vector<Function> functions_;  // By address.
};

}  // namespace traceconv::ftrace
