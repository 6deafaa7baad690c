#include "readers/ftrace/dat/previous_boot.h"

#include "converter/base/text/text.h"
#include "readers/common/linux/scan.h"

namespace traceconv::ftrace {
namespace {

constexpr size_t kMaxBootEntries = 4096;

}  // namespace

// A line is "ADDRESS NAME".
void PreviousBoot::read_info(std::string_view option) {
  std::string_view text = until_nul(option);
  const std::string_view instance = scan::take_until(text, ':');
  if (text.empty() || text.starts_with("# Current") || instances.size() == kMaxBootEntries) return;
  instances.insert(repair_utf8(instance.substr(0, 255)));
  while (!text.empty() && then.size() < kMaxBootEntries) {
    std::string_view line = scan::take_until(text, '\n');
    const uint64_t address = scan::take_number<uint64_t>(line, 16).value_or(0);
    if (address != 0) then.emplace(trim(line), address);
  }
}

// A line is "NAME SIZE USES USERS STATE 0xADDRESS", perhaps with taints behind it.
void PreviousBoot::read_modules(std::string_view text) {
  while (!text.empty() && now.size() < kMaxBootEntries) {
    std::string_view line = scan::take_until(text, '\n');
    std::string_view digits = scan::after(line, " 0x");
    const uint64_t address = scan::take_number<uint64_t>(digits, 16).value_or(0);
    if (address != 0) now.emplace(scan::take_until(line, ' '), address);
  }
}

}  // namespace traceconv::ftrace
