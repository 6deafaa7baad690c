#include "readers/common/json/numbers.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include "converter/base/text/text.h"

namespace traceconv::json {
namespace {

struct Decimal {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  std::optional<int64_t> exponent;
};

bool take_char(std::string_view& text, char wanted) {
  if (text.empty() || text.front() != wanted) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view take_digits(std::string_view& text) {
  size_t size = 0;
  while (size < text.size() && text[size] >= '0' && text[size] <= '9') ++size;
  const std::string_view digits = text.substr(0, size);
  text.remove_prefix(size);
  return digits;
}

std::optional<Decimal> split_decimal(std::string_view text) {
  constexpr int64_t kLargestExponent = 1'000'000'000;
  Decimal decimal;
  decimal.negative = take_char(text, '-');
  decimal.whole = take_digits(text);
  if (decimal.whole.empty()) return std::nullopt;
  if (take_char(text, '.')) {
    decimal.fraction = take_digits(text);
    if (decimal.fraction.empty()) return std::nullopt;
  }
  if (take_char(text, 'e') || take_char(text, 'E')) {
    const bool negative = !take_char(text, '+') && take_char(text, '-');
    const std::string_view digits = take_digits(text);
    if (digits.empty()) return std::nullopt;
    int64_t size = 0;
    for (const char digit : digits) size = std::min(size * 10 + (digit - '0'), kLargestExponent);
    decimal.exponent = negative ? -size : size;
  }
  return text.empty() ? std::optional(decimal) : std::nullopt;
}

template <typename T>
std::optional<T> convert_whole(std::string_view text) {
  T value{};
  const bool fits = std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc();
  return fits ? std::optional(value) : std::nullopt;
}

}  // namespace

std::optional<Value> parse_number(std::string_view text) {
  const std::optional<Decimal> decimal = split_decimal(text);
  if (!decimal) return std::nullopt;
  if (!decimal->fraction.empty() || decimal->exponent) {
    if (const auto real = convert_whole<double>(text)) return Value{ValueKind::kDouble, std::bit_cast<uint64_t>(*real)};
  } else if (const auto integer = convert_whole<int64_t>(text)) {
    return Value{ValueKind::kInt, static_cast<uint64_t>(*integer)};
  } else if (const auto wide = convert_whole<uint64_t>(text)) {
    return Value{ValueKind::kUint, *wide};
  }
  return Value{ValueKind::kNumber, 0, text};
}

bool is_number(std::string_view text) { return split_decimal(text).has_value(); }

std::optional<double> parse_non_finite(std::string_view text) {
  const bool negative = !take_char(text, '+') && take_char(text, '-');
  const std::string word = to_lower(text.substr(0, 10));
  if (word == "nan" || word == "nan(ind)") return std::numeric_limits<double>::quiet_NaN();
  if (word != "inf" && word != "infinity") return std::nullopt;
  return negative ? -std::numeric_limits<double>::infinity() : std::numeric_limits<double>::infinity();
}

std::optional<int64_t> parse_microseconds(std::string_view text) {
  const std::optional<Decimal> decimal = split_decimal(text);
  if (!decimal) return std::nullopt;
  const auto whole_size = static_cast<int64_t>(decimal->whole.size());
  const int64_t size = whole_size + static_cast<int64_t>(decimal->fraction.size());
  const auto digit = [&](int64_t i) {
    if (i < 0 || i >= size) return 0;
    return (i < whole_size ? decimal->whole[i] : decimal->fraction[i - whole_size]) - '0';
  };

  // The digits before `point` are whole nanoseconds.
  const int64_t point = whole_size + decimal->exponent.value_or(0) + 3;
  int64_t ns = 0;
  for (int64_t i = 0; i < point && (i < size || ns != 0); ++i) {
    if (__builtin_mul_overflow(ns, 10, &ns) || __builtin_add_overflow(ns, digit(i), &ns)) return std::nullopt;
  }
  bool up = digit(point) > 5 || (digit(point) == 5 && ns % 2 == 1);
  if (digit(point) == 5) {
    for (int64_t i = point + 1; i < size; ++i) up |= digit(i) != 0;
  }
  if (up && __builtin_add_overflow(ns, 1, &ns)) return std::nullopt;
  return decimal->negative ? -ns : ns;
}

}  // namespace traceconv::json
