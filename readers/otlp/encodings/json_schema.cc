#include "readers/otlp/encodings/json_schema.h"

#include <array>
#include <cctype>
#include <iterator>
#include <utility>

#include "readers/otlp/fields.h"

namespace traceconv::otlp {
namespace {

// The rows of one message are together, the most frequent first.
constexpr JsonField kJsonFields[] = {
    {Shape::kResource, "attributes", ResourceField::kAttributes, Shape::kPair},
    {Shape::kResource, "droppedAttributesCount", ResourceField::kDropped, Shape::kNumber},
    {Shape::kScope, "name", ScopeField::kName, Shape::kText},
    {Shape::kScope, "version", ScopeField::kVersion, Shape::kText},
    {Shape::kScope, "attributes", ScopeField::kAttributes, Shape::kPair},
    {Shape::kScope, "droppedAttributesCount", ScopeField::kDropped, Shape::kNumber},
    {Shape::kPair, "key", PairField::kKey, Shape::kText},
    {Shape::kPair, "value", PairField::kValue, Shape::kValue},
    {Shape::kPair, "keyStrindex", PairField::kKeyIndex, Shape::kNumber},
    {Shape::kValue, "stringValue", ValueField::kString, Shape::kText},
    {Shape::kValue, "intValue", ValueField::kInt, Shape::kNumber},
    {Shape::kValue, "boolValue", ValueField::kBool, Shape::kNumber},
    {Shape::kValue, "doubleValue", ValueField::kDouble, Shape::kDouble},
    {Shape::kValue, "arrayValue", ValueField::kArray, Shape::kArray},
    {Shape::kValue, "kvlistValue", ValueField::kMap, Shape::kMap},
    {Shape::kValue, "bytesValue", ValueField::kBytes, Shape::kBase64},
    {Shape::kValue, "stringValueStrindex", ValueField::kStringIndex, Shape::kNumber},
    {Shape::kArray, "values", ListField::kItems, Shape::kValue},
    {Shape::kMap, "values", ListField::kItems, Shape::kPair},
    {Shape::kSpan, "traceId", SpanField::kTraceId, Shape::kId},
    {Shape::kSpan, "spanId", SpanField::kSpanId, Shape::kId},
    {Shape::kSpan, "parentSpanId", SpanField::kParent, Shape::kId},
    {Shape::kSpan, "name", SpanField::kName, Shape::kText},
    {Shape::kSpan, "kind", SpanField::kKind, Shape::kNumber},
    {Shape::kSpan, "startTimeUnixNano", SpanField::kStart, Shape::kFixed},
    {Shape::kSpan, "endTimeUnixNano", SpanField::kEnd, Shape::kFixed},
    {Shape::kSpan, "attributes", SpanField::kAttributes, Shape::kPair},
    {Shape::kSpan, "events", SpanField::kEvents, Shape::kEvent},
    {Shape::kSpan, "links", SpanField::kLinks, Shape::kLink},
    {Shape::kSpan, "status", SpanField::kStatus, Shape::kStatus},
    {Shape::kSpan, "flags", SpanField::kFlags, Shape::kNumber},
    {Shape::kSpan, "traceState", SpanField::kTraceState, Shape::kText},
    {Shape::kSpan, "droppedAttributesCount", SpanField::kDroppedAttributes, Shape::kNumber},
    {Shape::kSpan, "droppedEventsCount", SpanField::kDroppedEvents, Shape::kNumber},
    {Shape::kSpan, "droppedLinksCount", SpanField::kDroppedLinks, Shape::kNumber},
    {Shape::kEvent, "timeUnixNano", EventField::kTime, Shape::kFixed},
    {Shape::kEvent, "name", EventField::kName, Shape::kText},
    {Shape::kEvent, "attributes", EventField::kAttributes, Shape::kPair},
    {Shape::kEvent, "droppedAttributesCount", EventField::kDropped, Shape::kNumber},
    {Shape::kLink, "traceId", LinkField::kTraceId, Shape::kId},
    {Shape::kLink, "spanId", LinkField::kSpanId, Shape::kId},
    {Shape::kLink, "traceState", LinkField::kTraceState, Shape::kText},
    {Shape::kLink, "attributes", LinkField::kAttributes, Shape::kPair},
    {Shape::kLink, "droppedAttributesCount", LinkField::kDropped, Shape::kNumber},
    {Shape::kLink, "flags", LinkField::kFlags, Shape::kNumber},
    {Shape::kStatus, "code", StatusField::kCode, Shape::kNumber},
    {Shape::kStatus, "message", StatusField::kMessage, Shape::kText},
    {Shape::kStatus, "deprecatedCode", 0, Shape::kIgnored},
    {Shape::kProfile, "sampleType", ProfileField::kSampleType, Shape::kType},
    {Shape::kProfile, "timeUnixNano", ProfileField::kTime, Shape::kFixed},
    {Shape::kProfile, "durationNano", ProfileField::kDuration, Shape::kNumber},
    {Shape::kProfile, "periodType", ProfileField::kPeriodType, Shape::kType},
    {Shape::kProfile, "period", ProfileField::kPeriod, Shape::kNumber},
    {Shape::kProfile, "profileId", 0, Shape::kIgnored},
    {Shape::kProfile, "droppedAttributesCount", ProfileField::kDropped, Shape::kNumber},
    {Shape::kProfile, "originalPayloadFormat", 0, Shape::kIgnored},
    {Shape::kProfile, "attributeIndices", ProfileField::kAttributes, Shape::kNumber},
    {Shape::kType, "typeStrindex", TypeField::kName, Shape::kNumber},
    {Shape::kType, "unitStrindex", TypeField::kUnit, Shape::kNumber},
    {Shape::kType, "aggregationTemporality", 0, Shape::kIgnored},
    {Shape::kSample, "stackIndex", SampleField::kStack, Shape::kNumber},
    {Shape::kSample, "attributeIndices", SampleField::kAttributes, Shape::kNumber},
    {Shape::kSample, "linkIndex", SampleField::kLink, Shape::kNumber},
    {Shape::kSample, "values", SampleField::kValues, Shape::kNumber},
    {Shape::kSample, "timestampsUnixNano", SampleField::kTimes, Shape::kFixed},
    {Shape::kDictionary, "mappingTable", DictionaryField::kMappings, Shape::kMapping},
    {Shape::kDictionary, "locationTable", DictionaryField::kLocations, Shape::kLocation},
    {Shape::kDictionary, "functionTable", DictionaryField::kFunctions, Shape::kFunction},
    {Shape::kDictionary, "linkTable", DictionaryField::kLinks, Shape::kLink},
    {Shape::kDictionary, "stringTable", DictionaryField::kStrings, Shape::kText},
    {Shape::kDictionary, "attributeTable", DictionaryField::kAttributes, Shape::kAttribute},
    {Shape::kDictionary, "stackTable", DictionaryField::kStacks, Shape::kStack},
    {Shape::kMapping, "memoryStart", MappingField::kStart, Shape::kNumber},
    {Shape::kMapping, "memoryLimit", MappingField::kLimit, Shape::kNumber},
    {Shape::kMapping, "fileOffset", MappingField::kOffset, Shape::kNumber},
    {Shape::kMapping, "filenameStrindex", MappingField::kFile, Shape::kNumber},
    {Shape::kMapping, "attributeIndices", MappingField::kAttributes, Shape::kNumber},
    {Shape::kLocation, "mappingIndex", LocationField::kMapping, Shape::kNumber},
    {Shape::kLocation, "address", LocationField::kAddress, Shape::kNumber},
    {Shape::kLocation, "lines", LocationField::kLines, Shape::kLine},
    {Shape::kLocation, "line", LocationField::kLines, Shape::kLine},
    {Shape::kLocation, "attributeIndices", LocationField::kAttributes, Shape::kNumber},
    {Shape::kLine, "functionIndex", LineField::kFunction, Shape::kNumber},
    {Shape::kLine, "line", LineField::kLine, Shape::kNumber},
    {Shape::kLine, "column", LineField::kColumn, Shape::kNumber},
    {Shape::kFunction, "nameStrindex", FunctionField::kName, Shape::kNumber},
    {Shape::kFunction, "systemNameStrindex", FunctionField::kSystemName, Shape::kNumber},
    {Shape::kFunction, "filenameStrindex", FunctionField::kFile, Shape::kNumber},
    {Shape::kFunction, "startLine", FunctionField::kStartLine, Shape::kNumber},
    {Shape::kAttribute, "keyStrindex", AttributeField::kKey, Shape::kNumber},
    {Shape::kAttribute, "value", AttributeField::kValue, Shape::kValue},
    {Shape::kAttribute, "unitStrindex", AttributeField::kUnit, Shape::kNumber},
    {Shape::kStack, "locationIndices", ListField::kItems, Shape::kNumber},
};

constexpr auto kFirstRows = [] {
  std::array<uint8_t, static_cast<size_t>(Shape::kStack) + 1> first{};
  for (size_t row = std::size(kJsonFields); row-- > 0;)
    first[static_cast<size_t>(kJsonFields[row].message)] = static_cast<uint8_t>(row);
  return first;
}();

}  // namespace

const JsonField* find_json_field(Shape message, std::string_view key) {
  const JsonField* field = kJsonFields + kFirstRows[static_cast<size_t>(message)];
  for (; field != std::end(kJsonFields) && field->message == message; ++field) {
    if (field->key == key) return field;
  }
  return key.find('_') == key.npos ? nullptr : find_json_field(message, camel_case(key));
}

std::string camel_case(std::string_view key) {
  std::string camel;
  bool starts_word = false;
  for (const char c : key) {
    const bool is_upper = std::exchange(starts_word, c == '_');
    if (c != '_') camel += is_upper ? static_cast<char>(std::toupper(static_cast<uint8_t>(c))) : c;
  }
  return camel;
}

}  // namespace traceconv::otlp
