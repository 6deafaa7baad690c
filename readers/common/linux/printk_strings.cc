#include "readers/common/linux/printk_strings.h"

#include "converter/base/text/text.h"
#include "readers/common/linux/scan.h"

namespace traceconv {
namespace {

// The kernel escapes only line ends, tabs and quotes.
std::string unescape_printk(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    if (scan::take_prefix(text, "\\n")) {
      plain += '\n';
    } else if (scan::take_prefix(text, "\\t")) {
      plain += '\t';
    } else {
      if (text.starts_with("\\\"")) text.remove_prefix(1);
      plain += text.front();
      text.remove_prefix(1);
    }
  }
  return plain;
}

}  // namespace

void PrintkStrings::add_lines(std::string_view text) {
  constexpr size_t kMaxStrings = 100'000;  // A kernel has a few hundred.
  while (!text.empty() && strings_.size() < kMaxStrings) {
    std::string_view line = scan::take_until(text, '\n');
    const std::optional<uint64_t> address = scan::c_number<uint64_t>(trim(scan::take_until(line, ':')));
    if (!address) continue;
    line = trim(line);
    if (scan::take_prefix(line, "\"") && line.ends_with('"')) line.remove_suffix(1);
    strings_[*address] = cut_utf8(repair_utf8(unescape_printk(line)), kMaxSize);
  }
}

std::optional<std::string_view> PrintkStrings::find(uint64_t address) const {
  const auto found = strings_.find(address);
  if (found == strings_.end()) return std::nullopt;
  return found->second;
}

}  // namespace traceconv
