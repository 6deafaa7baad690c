// In the IR, a pid or a tid is of one machine. Where two machines have the same, the later one's is moved.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "converter/ir/attributes.h"

namespace traceconv {

// The args that keep the number of a process or thread that had to be renumbered.
constexpr std::string_view kOriginalPid = "original_pid";
constexpr std::string_view kOriginalTid = "original_tid";

// Gives out pids or tids so that no two machines have the same one.
class MachineNumbers {
 public:
  int64_t number_for(uint32_t machine, int64_t number) {
    // Above Linux's highest pid, and round, so that the original stays readable.
    constexpr uint64_t kStep = 10'000'000;
    const auto [given, is_new] = given_.try_emplace({machine, number}, number);
    if (!is_new) return given->second;
    if (owners_.contains(number)) given->second = static_cast<int64_t>(static_cast<uint64_t>(number) + kStep * machine);
    while (!owners_.try_emplace(given->second, machine).second)
      given->second = static_cast<int64_t>(static_cast<uint64_t>(given->second) + kStep);
    return given->second;
  }

 private:
  std::map<std::pair<uint32_t, int64_t>, int64_t> given_;
  std::map<int64_t, uint32_t> owners_;
};

inline void renumber(int64_t& number, int64_t to, std::string_view key, std::string& attributes) {
  if (number == to) return;
  Buffer arg;
  add_arg(arg, key).integer(std::exchange(number, to));
  attributes += arg.view();
}

}  // namespace traceconv
