#include "converter/symbols/names/kallsyms.h"

#include <array>

#include "converter/base/errors.h"
#include "converter/base/text/text.h"
#include "converter/symbols/line_reader.h"

namespace traceconv::symbols {
namespace {

constexpr uint64_t kMaxKallsymsSize = uint64_t{256} << 20;
constexpr size_t kMaxKernelModules = 1 << 16;
// No size is given, so a symbol reaches to the next. This keeps the last from claiming whatever lies beyond the kernel.
constexpr uint32_t kMaxKernelFunctionSize = 1 << 20;

constexpr std::array<uint8_t, 256> kHexDigits = [] {
  std::array<uint8_t, 256> digits{};
  digits.fill(UINT8_MAX);
  for (uint8_t value = 0; value < 16; ++value) digits["0123456789abcdef"[value]] = value;
  return digits;
}();

void add_kernel_symbol(uint64_t address, char type, std::string_view name, SymbolTable& table) {
  // Data only marks where the code before it ends.
  const bool is_code = type == 't' || type == 'T' || type == 'w' || type == 'W';
  if (!is_code && !table.empty() && table.entries().back().start == address) return;
  const bool ends_code = name == "_etext" || name == "_einittext";
  table.add({.start = address,
             .size = is_code && !ends_code ? kMaxKernelFunctionSize : 0,
             .name = is_code ? table.add_name(name) : 0,
             .open_ended = true});
}

// Nearly every line is a function of the kernel itself, in the kernel's own layout, and between its two marks.
bool add_plain_line(std::string_view line, SymbolTable& table) {
  constexpr size_t kDigits = 16;
  if (line.size() < kDigits + 4 || line[kDigits] != ' ' || line[kDigits + 2] != ' ' ||
      (line[kDigits + 1] | 0x20) != 't')
    return false;
  const std::string_view name = line.substr(kDigits + 3);
  const auto is_in_name = [](char c) { return c == '_' || c == '.' || (c >= '0' && c <= '9') || c >= 'a'; };
  if (!is_in_name(name.front()) || !is_in_name(name.back()) || name.ends_with("text") || name.find('\r') != name.npos)
    return false;
  uint64_t address = 0;
  unsigned all_digits = 0;
  for (size_t i = 0; i < kDigits; ++i) {
    const uint8_t digit = kHexDigits[static_cast<uint8_t>(line[i])];
    all_digits |= digit;
    address = address << 4 | digit;
  }
  if (all_digits > 15 || address == 0) return false;
  table.add({.start = address, .size = kMaxKernelFunctionSize, .name = table.add_name(name), .open_ended = true});
  return true;
}

}  // namespace

size_t Kallsyms::memory() const {
  size_t bytes = kernel.memory();
  for (const auto& module : modules) bytes += module.second.memory();
  return bytes;
}

std::shared_ptr<Kallsyms> read_kallsyms(const File& file, KallsymsPart part) {
  auto result = std::make_shared<Kallsyms>();
  // Room that is not used costs nothing, and growing would touch each byte twice more.
  constexpr size_t kUsualSymbols = 200'000;
  constexpr size_t kUsualNameSize = 24;
  result->kernel.reserve_more(kUsualSymbols, kUsualSymbols * kUsualNameSize);
  for_each_line(file, [&](std::string_view line, uint64_t offset) {
    if (offset > kMaxKallsymsSize || result->modules.size() > kMaxKernelModules) {
      throw InputError(file.name(), "it is too large for a list of kernel symbols");
    }
    if (add_plain_line(line, result->kernel)) return true;
    line = trim(line);
    const std::optional<uint64_t> address = take_hex_field(line);
    if (!address || line.size() < 3 || (line[1] != ' ' && line[1] != '\t')) return true;
    const char type = line[0];
    line = trim(line.substr(2));
    const size_t bracket = line.ends_with(']') ? line.rfind('[') : std::string_view::npos;
    const std::string_view name = trim(line.substr(0, bracket));
    if (name.find('\r') != std::string_view::npos)
      throw InputError({file.name(), offset}, "a line does not end in a line feed");
    if (*address == 0) return name != "_stext";  // Hidden; but per-CPU variables start at 0 in any case.
    if (name.starts_with('$') || type == 'A' || type == 'a') return true;
    if (bracket != std::string_view::npos) {
      const std::string module(line.substr(bracket + 1, line.size() - bracket - 2));
      add_kernel_symbol(*address, type, name, result->modules[module]);
      return true;
    }
    if (name == "_text" || name == "_stext") result->references.emplace(name, *address);
    add_kernel_symbol(*address, type, name, result->kernel);
    return part == KallsymsPart::kAll || name != "_etext";
  });
  result->kernel.finish();
  for (auto& module : result->modules) module.second.finish();
  return result;
}

}  // namespace traceconv::symbols
