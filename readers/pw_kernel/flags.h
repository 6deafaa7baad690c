// The values of --elf and --tick-hz. Both functions throw UsageError.
#pragma once

#include <cstdint>
#include <optional>

#include "converter/ir/options.h"
#include "readers/pw_kernel/firmware.h"

namespace traceconv::pw_kernel {

// "20000000", "2e7", "20M", "32.768kHz".
std::optional<int64_t> tick_hz_from(const FormatOptions& options);

// Throws InputError too.
std::optional<Firmware> firmware_from(const FormatOptions& options);

}  // namespace traceconv::pw_kernel
