// For the text tables of symbols: kallsyms and perf maps.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "converter/base/os/file.h"

namespace traceconv::symbols {

// Calls `visit` with each line, without its line end, and the line's offset, until it returns false.
// A line that is far longer than any name arrives cut.
void for_each_line(const File& file, const std::function<bool(std::string_view line, uint64_t offset)>& visit);

// Takes a hexadecimal number, with or without "0x", and the blanks after it.
std::optional<uint64_t> take_hex_field(std::string_view& line);

}  // namespace traceconv::symbols
