// --elf and --tick-hz. A bad value throws UsageError.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "converter/ir/options.h"
#include "readers/pw_kernel/firmware.h"

namespace traceconv::pw_kernel {

std::vector<FormatFlag> format_flags();

std::optional<int64_t> tick_hz_from(const FormatOptions& options);

// Throws InputError too.
std::optional<Firmware> firmware_from(const FormatOptions& options);

}  // namespace traceconv::pw_kernel
