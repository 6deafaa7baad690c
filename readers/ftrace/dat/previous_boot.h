// A persistent ring buffer survives a reboot. Its events have the addresses of the boot before, while the kallsyms in
// the file are those of the boot that read it.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace traceconv::ftrace {

struct PreviousBoot {
  static constexpr std::string_view kKernel = "[kernel]";
  using Addresses = std::map<std::string, uint64_t, std::less<>>;  // Of code, by module or kKernel.

  // "INSTANCE:" and the text of its last_boot_info.
  void read_info(std::string_view option);
  // The text of /proc/modules.
  void read_modules(std::string_view text);

  std::set<std::string, std::less<>> instances;
  Addresses then;
  Addresses now;  // Without the kernel's, which kallsyms has.
};

}  // namespace traceconv::ftrace
