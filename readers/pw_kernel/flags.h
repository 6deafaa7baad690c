// --elf and --tick-hz. A bad value throws UsageError.
#pragma once

#include <optional>
#include <vector>

#include "converter/ir/options.h"
#include "readers/pw_kernel/firmware.h"

namespace traceconv::pw_kernel {

std::vector<FormatFlag> format_flags();

// Throws InputError too.
std::optional<Firmware> firmware_from(const FormatOptions& options);

}  // namespace traceconv::pw_kernel
