#include "readers/pw_kernel/flags.h"

#include <fmt/format.h>

#include "converter/base/errors.h"
#include "converter/base/os/paths.h"
#include "readers/common/tick_rate.h"

namespace traceconv::pw_kernel {
namespace {

File open_firmware(const std::string& path) {
  if (!is_readable(path)) throw UsageError(errno_message("--elf " + path, "open"));
  std::optional<File> file = File::open_regular(path);
  if (!file) throw UsageError(fmt::format("--elf {}: it is not a regular file", path));
  return std::move(*file);
}

}  // namespace

std::vector<FormatFlag> format_flags() {
  return {{"elf", "FILE", "the firmware that wrote the ring", /*is_path=*/true, open_firmware}, tick_hz_flag()};
}

std::optional<Firmware> firmware_from(const FormatOptions& options) {
  const std::string* path = options.flag("elf");
  return path != nullptr ? std::optional(read_firmware(open_firmware(*path))) : std::nullopt;
}

}  // namespace traceconv::pw_kernel
