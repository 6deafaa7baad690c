#include "readers/ftrace/dat/kernel_symbols.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/base/text/text.h"
#include "readers/common/linux/scan.h"

namespace traceconv::ftrace {
namespace {

// kallsyms gives no sizes. An address further than this from a function's start is in code that is not listed.
constexpr uint64_t kLargestFunction = 1 << 20;
constexpr size_t kLongestSymbol = 512;

}  // namespace

const std::vector<KernelSymbols::Function>& KernelSymbols::functions() const {
  std::call_once(parsed_, [this] { parse(); });
  return functions_;
}

// A line is "ADDRESS TYPE NAME", perhaps with a tab and "[MODULE]". Without privileges, all addresses are 0.
void KernelSymbols::parse() const {
  if (const size_t text = kallsyms_.find(" _text\n"); boot_ != nullptr && text != scan::kNotFound) {
    std::string_view line = kallsyms_.substr(kallsyms_.rfind('\n', text) + 1);
    const auto then = boot_->then.find(PreviousBoot::kKernel);
    const std::optional<uint64_t> now = scan::take_number<uint64_t>(line, 16);
    if (now && then != boot_->then.end()) kernel_shift_ = then->second - *now;
  }
  for (std::string_view text = kallsyms_; !text.empty();) {
    std::string_view line = scan::take_until(text, '\n');
    const uint64_t address = scan::take_number<uint64_t>(line, 16).value_or(0);
    if (address == 0 || line.size() < 4 || !scan::contains("tTwW", line.substr(1, 1))) continue;
    line.remove_prefix(3);
    const std::string_view name = scan::take_until(line, '\t').substr(0, kLongestSymbol);
    // ARM marks where code and data start with symbols such as "$x".
    if (name.empty() || name.front() == '$' || !is_utf8(name)) continue;
    if (const std::optional<uint64_t> shift = shift_of(line)) functions_.push_back({address + *shift, name});
  }
  // A module that only the previous boot had must not get the last name of the one before it.
  if (boot_ != nullptr && !functions_.empty()) {
    for (const auto& [module, address] : boot_->then) {
      if (module != PreviousBoot::kKernel && !boot_->now.contains(module)) functions_.push_back({address, {}});
    }
  }
  const auto by_address = [](const Function& a, const Function& b) { return a.address < b.address; };
  if (!std::is_sorted(functions_.begin(), functions_.end(), by_address)) {
    std::stable_sort(functions_.begin(), functions_.end(), by_address);
  }
}

// `module` is "[NAME]", or empty for the kernel. Nothing unless both boots say where it was.
std::optional<uint64_t> KernelSymbols::shift_of(std::string_view module) const {
  if (boot_ == nullptr) return 0;
  if (!scan::take_prefix(module, "[")) return kernel_shift_;
  module = scan::take_until(module, ']');
  const auto then = boot_->then.find(module);
  const auto now = boot_->now.find(module);
  if (then == boot_->then.end() || now == boot_->now.end()) return std::nullopt;
  return then->second - now->second;
}

const KernelSymbols::Function* KernelSymbols::find(uint64_t address) const {
  const std::vector<Function>& all = functions();
  const auto after = std::upper_bound(all.begin(), all.end(), address,
                                      [](uint64_t a, const Function& function) { return a < function.address; });
  if (after == all.begin() || address - after[-1].address > kLargestFunction) return nullptr;
  return after[-1].name.empty() ? nullptr : &after[-1];
}

std::string_view KernelSymbols::name_or_address(uint64_t address, std::string& scratch) const {
  if (const Function* function = find(address)) return function->name;
  return scratch = fmt::format("{:#x}", address);
}

}  // namespace traceconv::ftrace
