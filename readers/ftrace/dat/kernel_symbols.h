#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "readers/ftrace/dat/previous_boot.h"

namespace traceconv::ftrace {

// The functions in a trace's copy of /proc/kallsyms, which is parsed when first needed. Safe on any thread.
class KernelSymbols {
 public:
  struct Function {
    uint64_t address = 0;
    std::string_view name;  // Valid UTF-8.
  };

  // Both must outlive this. With `boot`, it has the functions at the addresses that they had then.
  explicit KernelSymbols(std::string_view kallsyms, const PreviousBoot* boot = nullptr)
      : kallsyms_(kallsyms), boot_(boot) {}

  bool is_of_previous_boot() const { return boot_ != nullptr; }
  // Where something in the kernel's image lies in the boot that wrote the file.
  uint64_t current_address(uint64_t address) const {
    return boot_ == nullptr || empty() ? address : address - kernel_shift_.value_or(0);
  }

  bool empty() const { return functions().empty(); }
  uint64_t lowest_address() const { return empty() ? UINT64_MAX : functions().front().address; }
  // Null if no function holds the address.
  const Function* find(uint64_t address) const;
  // The function's name, or else the address in hex, which is kept in `scratch`.
  std::string_view name_or_address(uint64_t address, std::string& scratch) const;

 private:
  const std::vector<Function>& functions() const;
  void parse() const;
  std::optional<uint64_t> shift_of(std::string_view module) const;

  std::string_view kallsyms_;
  const PreviousBoot* boot_;
  mutable std::optional<uint64_t> kernel_shift_;
  mutable std::once_flag parsed_;
  mutable std::vector<Function> functions_;  // By address.
};

}  // namespace traceconv::ftrace
