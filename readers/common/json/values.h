// Looks into JSON that has been turned into IR values. What is missing, or of another kind, reads as empty.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include "converter/ir/value.h"
#include "readers/common/json/numbers.h"

namespace traceconv::json {

inline Value member(const Value& object, std::string_view key) {
  for (ValueReader in(object.kind == ValueKind::kObject ? object.bytes : std::string_view()); in.more();) {
    const std::string_view name = in.key();
    const Value value = in.value();
    if (name == key) return value;
  }
  return {};
}

inline ValueReader items_of(const Value& array) {
  return ValueReader(array.kind == ValueKind::kArray ? array.bytes : std::string_view());
}

inline std::string_view string_of(const Value& value) {
  return value.kind == ValueKind::kString ? value.bytes : std::string_view();
}

// Also of a quoted number, and of one that is written as 1.0.
inline std::optional<int64_t> integer_of(const Value& value) {
  const Value number = value.kind == ValueKind::kString ? parse_number(value.bytes).value_or(Value{}) : value;
  if (number.kind == ValueKind::kInt || number.kind == ValueKind::kUint) return number.as_int();
  const double real = number.as_double();
  const bool is_whole = number.kind == ValueKind::kDouble && std::fabs(real) < 0x1p53 && real == std::trunc(real);
  return is_whole ? std::optional(static_cast<int64_t>(real)) : std::nullopt;
}

// NaN if it is no number.
inline double real_of(const Value& value) {
  if (value.kind == ValueKind::kInt) return static_cast<double>(value.as_int());
  if (value.kind == ValueKind::kUint) return static_cast<double>(value.bits);
  return value.kind == ValueKind::kDouble ? value.as_double() : std::nan("");
}

// An id that may be a string or a number, as text.
inline std::string id_text_of(const Value& value) {
  if (value.kind == ValueKind::kString) return std::string(value.bytes);
  if (value.kind == ValueKind::kUint) return std::to_string(value.bits);
  const std::optional<int64_t> number = integer_of(value);
  return number ? std::to_string(*number) : std::string();
}

// Microseconds as nanoseconds.
inline std::optional<int64_t> time_of(const Value& value) {
  if (value.kind == ValueKind::kString) return parse_microseconds(value.bytes);
  if (value.kind == ValueKind::kInt) return saturating_mul(value.as_int(), 1000);
  if (value.kind != ValueKind::kDouble || !(std::fabs(value.as_double()) < 9e15)) return std::nullopt;
  const auto whole = static_cast<int64_t>(value.as_double());
  return whole * 1000 + std::llround((value.as_double() - static_cast<double>(whole)) * 1000);
}

}  // namespace traceconv::json
