// Which field each key of OTLP's JSON stands for.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace traceconv::otlp {

// What a JSON value is: a scalar, or from kResource on a message.
enum class Shape : uint8_t {
  kIgnored,
  kText,
  kBase64,
  kId,
  kNumber,  // Also a bool, or an enum by number or name.
  kFixed,
  kDouble,
  kResource,
  kScope,
  kPair,
  kValue,
  kArray,
  kMap,
  kSpan,
  kEvent,
  kLink,
  kStatus,
  kProfile,
  kType,
  kSample,
  kDictionary,
  kMapping,
  kLocation,
  kLine,
  kFunction,
  kAttribute,
  kStack,
};

struct JsonField {
  Shape message;
  std::string_view key;
  uint8_t number;
  Shape shape;  // Of each item, if the value is a list.
};

// Null if the message has no such key.
const JsonField* find_json_field(Shape message, std::string_view key);

// Generic protobuf printers may write "trace_id" for "traceId".
std::string camel_case(std::string_view key);

}  // namespace traceconv::otlp
