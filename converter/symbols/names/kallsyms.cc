#include "converter/symbols/names/kallsyms.h"

#include "converter/base/errors.h"
#include "converter/base/text/text.h"
#include "converter/symbols/line_reader.h"

namespace traceconv::symbols {
namespace {

constexpr uint64_t kMaxKallsymsSize = uint64_t{256} << 20;
constexpr size_t kMaxKernelModules = 1 << 16;
// No size is given, so a symbol reaches to the next. This keeps the last from claiming whatever lies beyond the kernel.
constexpr uint32_t kMaxKernelFunctionSize = 1 << 20;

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

}  // namespace

size_t Kallsyms::memory() const {
  size_t bytes = kernel.memory();
  for (const auto& module : modules) bytes += module.second.memory();
  return bytes;
}

std::shared_ptr<Kallsyms> read_kallsyms(const File& file, KallsymsPart part) {
  auto result = std::make_shared<Kallsyms>();
  for_each_line(file, [&](std::string_view line, uint64_t offset) {
    if (offset > kMaxKallsymsSize || result->modules.size() > kMaxKernelModules) {
      throw InputError(file.name(), "it is too large for a list of kernel symbols");
    }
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
