// The field numbers of OTLP's messages. Profiles have those of version 1.10.
#pragma once

#include <cstddef>
#include <cstdint>

namespace traceconv::otlp {

// A span, a sample, a resource or a table entry is held whole. What holds them is streamed.
constexpr size_t kMaxPieceSize = size_t{8} << 20;

struct RequestField {
  enum : uint8_t { kResources = 1, kDictionary };
};
// Of a resource with its scopes, and of a scope with its spans or profiles.
struct GroupField {
  enum : uint16_t { kOwner = 1, kMembers, kSchemaUrl, kOldMembers = 1000 };
};
struct ResourceField {
  enum : uint8_t { kAttributes = 1, kDropped, kEntities };
};
struct ScopeField {
  enum : uint8_t { kName = 1, kVersion, kAttributes, kDropped };
};
struct PairField {
  enum : uint8_t { kKey = 1, kValue, kKeyIndex };
};
struct ValueField {
  enum : uint8_t { kString = 1, kBool, kInt, kDouble, kArray, kMap, kBytes, kStringIndex };
};
struct ListField {
  enum : uint8_t { kItems = 1 };
};

struct SpanField {
  enum : uint8_t {
    kTraceId = 1,
    kSpanId,
    kTraceState,
    kParent,
    kName,
    kKind,
    kStart,
    kEnd,
    kAttributes,
    kDroppedAttributes,
    kEvents,
    kDroppedEvents,
    kLinks,
    kDroppedLinks,
    kStatus,
    kFlags,
  };
};
struct EventField {
  enum : uint8_t { kTime = 1, kName, kAttributes, kDropped };
};
struct LinkField {
  enum : uint8_t { kTraceId = 1, kSpanId, kTraceState, kAttributes, kDropped, kFlags };
};
struct StatusField {
  enum : uint8_t { kMessage = 2, kCode };
};

struct DictionaryField {
  enum : uint8_t { kMappings = 1, kLocations, kFunctions, kLinks, kStrings, kAttributes, kStacks };
};
struct ProfileField {
  enum : uint8_t {
    kSampleType = 1,
    kSamples,
    kTime,
    kDuration,
    kPeriodType,
    kPeriod,
    kId,
    kDropped,
    kPayloadFormat,
    kPayload,
    kAttributes,
  };
};
struct TypeField {
  enum : uint8_t { kName = 1, kUnit };
};
struct SampleField {
  enum : uint8_t { kStack = 1, kAttributes, kLink, kValues, kTimes };
};
struct LocationField {
  enum : uint8_t { kMapping = 1, kAddress, kLines, kAttributes };
};
struct LineField {
  enum : uint8_t { kFunction = 1, kLine, kColumn };
};
struct FunctionField {
  enum : uint8_t { kName = 1, kSystemName, kFile, kStartLine };
};
struct MappingField {
  enum : uint8_t { kStart = 1, kLimit, kOffset, kFile, kAttributes };
};
struct AttributeField {
  enum : uint8_t { kKey = 1, kValue, kUnit };
};

}  // namespace traceconv::otlp
