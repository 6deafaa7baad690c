#include "app/cli/quantities.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <span>

#include "converter/base/errors.h"
#include "converter/base/text/text.h"

namespace traceconv::cli {
namespace {

struct Unit {
  std::string_view name;
  int64_t scale;
};

// A decimal number and one of the units, without going through a double.
std::optional<int64_t> parse_scaled(std::string_view text, std::span<const Unit> units) {
  constexpr size_t kMaxDigits = 24;
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  const std::string name = to_lower(trim(text.substr(number.size())));
  const auto unit = std::find_if(units.begin(), units.end(), [&](const Unit& u) { return u.name == name; });
  const auto points = static_cast<size_t>(std::count(number.begin(), number.end(), '.'));
  if (unit == units.end() || points > 1 || number.size() == points || number.size() > kMaxDigits) return std::nullopt;
  __uint128_t digits = 0;
  __uint128_t divisor = 1;
  for (size_t i = 0; i < number.size(); ++i) {
    if (number[i] == '.') continue;
    digits = digits * 10 + static_cast<unsigned>(number[i] - '0');
    if (i > number.find('.')) divisor *= 10;
  }
  const __uint128_t value = (digits * static_cast<uint64_t>(unit->scale) + divisor / 2) / divisor;
  return value <= INT64_MAX ? std::optional(static_cast<int64_t>(value)) : std::nullopt;
}

std::string show_scaled(double value, std::span<const std::string_view> names) {
  size_t unit = 0;
  for (; unit + 1 < names.size() && value >= 999.5; ++unit) value /= 1000;
  const int decimals = unit == 0 ? 0 : static_cast<int>(value < 100) + static_cast<int>(value < 10);
  return fmt::format("{:.{}f} {}", value, decimals, names[unit]);
}

}  // namespace

int64_t parse_integer(std::string_view flag, std::string_view text, int64_t least, int64_t most) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc() && end == text.end() && value >= least && value <= most) return value;
  const std::string range = most == INT64_MAX ? "" : fmt::format(" from {} to {}", least, most);
  throw UsageError(fmt::format("--{} needs a whole number{}, not '{}'", flag, range, text));
}

int64_t parse_time_ns(std::string_view flag, std::string_view text) {
  static constexpr Unit kUnits[] = {{"ns", 1},
                                    {"us", 1'000},
                                    {"µs", 1'000},
                                    {"ms", 1'000'000},
                                    {"s", 1'000'000'000},
                                    {"m", 60'000'000'000},
                                    {"min", 60'000'000'000},
                                    {"h", 3'600'000'000'000}};
  if (text == "0") return 0;
  const bool negative = text.starts_with('-');
  const std::optional<int64_t> time = parse_scaled(text.substr(negative || text.starts_with('+') ? 1 : 0), kUnits);
  if (!time)
    throw UsageError(fmt::format("--{} needs a time with a unit, such as 1.5s or 200ms, not '{}'", flag, text));
  return negative ? -*time : *time;
}

uint64_t parse_size(std::string_view flag, std::string_view text) {
  static constexpr Unit kUnits[] = {{"", 1}, {"k", 1L << 10}, {"m", 1L << 20}, {"g", 1L << 30}, {"t", 1L << 40}};
  const std::string lower = to_lower(text);
  const size_t suffix = lower.ends_with("ib") ? 2 : static_cast<size_t>(lower.ends_with('b'));
  const std::optional<int64_t> size = parse_scaled(text.substr(0, text.size() - suffix), kUnits);
  if (!size || *size == 0) throw UsageError(fmt::format("--{} needs a size such as 64M or 2G, not '{}'", flag, text));
  return *size;
}

double parse_percent(std::string_view flag, std::string_view text) {
  constexpr int64_t kScale = 1'000'000;
  static constexpr Unit kUnits[] = {{"", kScale}, {"%", kScale}};
  const std::optional<int64_t> scaled = parse_scaled(text, kUnits);
  if (!scaled) throw UsageError(fmt::format("--{} needs a percentage such as 20%, not '{}'", flag, text));
  return static_cast<double>(*scaled) / kScale;
}

std::string show_count(uint64_t count) {
  std::string text = std::to_string(count);
  for (size_t at = text.size(); at > 3; at -= 3) text.insert(at - 3, ",");
  return text;
}

std::string show_size(uint64_t bytes) {
  static constexpr std::string_view kNames[] = {"bytes", "kB", "MB", "GB", "TB"};
  return show_scaled(static_cast<double>(bytes), kNames);
}

std::string show_time(int64_t ns) {
  static constexpr std::string_view kNames[] = {"ns", "us", "ms", "s"};
  return show_scaled(static_cast<double>(ns), kNames);
}

}  // namespace traceconv::cli
