#pragma once

#include <string_view>

#include "converter/base/buffer.h"
#include "readers/common/linux/tracepoint_format.h"
#include "readers/ftrace/dat/kernel_symbols.h"

namespace traceconv::ftrace {

// Appends the text of a trace_printk call, whose arguments the kernel has packed without formatting them.
// Returns false if they end early or the format has an unknown conversion; the rest of the format is then copied.
bool format_bprint(std::string_view format, std::string_view arguments, KernelAbi abi, const KernelSymbols& symbols,
                   Buffer& to);

}  // namespace traceconv::ftrace
