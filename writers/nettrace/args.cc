#include "writers/nettrace/args.h"

#include <charconv>
#include <cmath>

#include "converter/base/text/text.h"

namespace traceconv::nettrace_writer {
namespace {

template <typename T>
void append_decimal(Buffer& to, T number) {
  constexpr size_t kLongest = 32;
  char* const at = to.room(kLongest);
  to.advance_to(std::to_chars(at, at + kLongest, number).ptr);
}

void append_json_member(Buffer& to, char& separator, std::string_view key, const Value& value) {
  to.push(std::exchange(separator, ','));
  append_json_string(to, key);
  to.push(':');
  append_json(to, value);
}

void append_json_container(Buffer& to, const Value& value) {
  const bool is_object = value.kind == ValueKind::kObject;
  char separator = is_object ? '{' : '[';
  if (value.bytes.empty()) to.push(separator);
  if (is_object) {
    for_each_member(value, [&](std::string_view key, const Value& v) { append_json_member(to, separator, key, v); });
  } else {
    for (ValueReader in(value.bytes); in.more();) {
      to.push(std::exchange(separator, ','));
      append_json(to, in.value());
    }
  }
  to.push(is_object ? '}' : ']');
}

}  // namespace

void append_args_as_json(Buffer& to, std::string_view attributes) {
  char separator = '{';
  for_each_arg(attributes, [&](std::string_view key, const Value& v) { append_json_member(to, separator, key, v); });
  if (separator == ',') to.push('}');
}

void append_json(Buffer& to, const Value& value) {
  switch (value.kind) {
    case ValueKind::kNull:
      return to.append("null");
    case ValueKind::kBool:
      return to.append(value.bits != 0 ? "true" : "false");
    case ValueKind::kInt:
      return append_decimal(to, value.as_int());
    case ValueKind::kUint:
    case ValueKind::kPointer:
      return append_decimal(to, value.bits);
    case ValueKind::kDouble:
      if (std::isfinite(value.as_double())) return append_decimal(to, value.as_double());
      return append_json_string(to, std::isnan(value.as_double()) ? "NaN" : value.as_double() < 0 ? "-Inf" : "Inf");
    case ValueKind::kString:
      return append_json_string(to, value.bytes);
    case ValueKind::kBytes:
      return append_json_string(to, to_hex(value.bytes));
    case ValueKind::kNumber:
      return to.append(value.bytes);
    case ValueKind::kArray:
    case ValueKind::kObject:
      return append_json_container(to, value);
  }
}

}  // namespace traceconv::nettrace_writer
