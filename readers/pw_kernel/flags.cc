#include "readers/pw_kernel/flags.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "converter/base/errors.h"
#include "converter/base/os/paths.h"
#include "converter/base/text/text.h"

namespace traceconv::pw_kernel {
namespace {

// "20000000", "2e7", "20M", "32.768kHz".
int64_t parse_tick_hz(const std::string& text) {
  constexpr double kMaxHz = 1e12;
  constexpr std::pair<std::string_view, double> kPrefixes[] = {{"", 1}, {"k", 1e3}, {"m", 1e6}, {"g", 1e9}};
  double number = 0;
  const char* end = text.data() + text.size();
  std::string unit = to_lower({std::from_chars(text.data(), end, number).ptr, end});
  if (unit.ends_with("hz")) unit.resize(unit.size() - 2);
  for (const auto& [prefix, factor] : kPrefixes) {
    if (unit == prefix && number * factor >= 1 && number * factor <= kMaxHz) return std::llround(number * factor);
  }
  throw UsageError(
      fmt::format("--tick-hz needs a rate from 1 Hz to 1000 GHz, such as 20000000 or 20MHz, not '{}'", text));
}

File open_firmware(const std::string& path) {
  if (!is_readable(path)) throw UsageError(errno_message("--elf " + path, "open"));
  std::optional<File> file = File::open_regular(path);
  if (!file) throw UsageError(fmt::format("--elf {}: it is not a regular file", path));
  return std::move(*file);
}

}  // namespace

std::vector<FormatFlag> format_flags() {
  return {
      {"elf", "FILE", "the firmware that wrote the ring", /*is_path=*/true, open_firmware},
      {"tick-hz", "N", "the rate of the kernel's clock, as in 20000000 or 20MHz", /*is_path=*/false, parse_tick_hz}};
}

std::optional<int64_t> tick_hz_from(const FormatOptions& options) {
  const std::string* text = options.flag("tick-hz");
  return text != nullptr ? std::optional(parse_tick_hz(*text)) : std::nullopt;
}

std::optional<Firmware> firmware_from(const FormatOptions& options) {
  const std::string* path = options.flag("elf");
  return path != nullptr ? std::optional(read_firmware(open_firmware(*path))) : std::nullopt;
}

}  // namespace traceconv::pw_kernel
