// Numbers, times and sizes, as users type and read them. The parsers throw UsageError, naming `flag`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace traceconv::cli {

int64_t parse_integer(std::string_view flag, std::string_view text, int64_t least, int64_t most);
// "1.5s", "200ms", "-3us"; also ns, m and h. Only 0 needs no unit.
int64_t parse_time_ns(std::string_view flag, std::string_view text);
// "4096", "64M", "1.5GiB". K, M, G and T are powers of 1024.
uint64_t parse_size(std::string_view flag, std::string_view text);
// "20%", "2.5".
double parse_percent(std::string_view flag, std::string_view text);

std::string show_count(uint64_t count);  // "1,234,567"
std::string show_size(uint64_t bytes);   // "61.0 kB"
std::string show_time(int64_t ns);       // "1.25 s"

}  // namespace traceconv::cli
