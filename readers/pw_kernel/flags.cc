#include "readers/pw_kernel/flags.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "converter/base/errors.h"
#include "converter/base/os/paths.h"
#include "converter/base/text/text.h"

namespace traceconv::pw_kernel {

std::optional<int64_t> tick_hz_from(const FormatOptions& options) {
  constexpr double kMaxHz = 1e12;
  constexpr std::pair<std::string_view, double> kPrefixes[] = {{"", 1}, {"k", 1e3}, {"m", 1e6}, {"g", 1e9}};
  const std::string* given = options.flag("tick-hz");
  if (given == nullptr) return std::nullopt;
  double number = 0;
  const char* end = given->data() + given->size();
  std::string unit = to_lower({std::from_chars(given->data(), end, number).ptr, end});
  if (unit.ends_with("hz")) unit.resize(unit.size() - 2);
  for (const auto& [prefix, factor] : kPrefixes) {
    if (unit == prefix && number * factor >= 1 && number * factor <= kMaxHz) return std::llround(number * factor);
  }
  throw UsageError(
      fmt::format("--tick-hz needs a rate from 1 Hz to 1000 GHz, such as 20000000 or 20MHz, not '{}'", *given));
}

std::optional<Firmware> firmware_from(const FormatOptions& options) {
  const std::string* path = options.flag("elf");
  if (path == nullptr) return std::nullopt;
  if (!is_readable(*path)) throw UsageError(errno_message("--elf " + *path, "open"));
  std::optional<File> file = File::open_regular(*path);
  if (!file) throw UsageError(fmt::format("--elf {}: it is not a regular file", *path));
  return read_firmware(std::move(*file));
}

}  // namespace traceconv::pw_kernel
