#include "readers/common/tick_rate.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "converter/base/errors.h"
#include "converter/base/text/text.h"

namespace traceconv {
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

}  // namespace

FormatFlag tick_hz_flag() {
  return {"tick-hz", "N", "the rate of a clock that counts ticks, as in 20MHz", /*is_path=*/false, parse_tick_hz};
}

std::optional<int64_t> tick_hz_from(const FormatOptions& options) {
  const std::string* text = options.flag("tick-hz");
  return text != nullptr ? std::optional(parse_tick_hz(*text)) : std::nullopt;
}

int64_t ticks_to_ns(int64_t ticks, int64_t hz) {
  return static_cast<int64_t>(std::clamp<__int128_t>(__int128_t{ticks} * 1'000'000'000 / hz, INT64_MIN, INT64_MAX));
}

}  // namespace traceconv
