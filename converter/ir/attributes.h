// Attributes: what an event, a track, a process or the trace carries beyond declared fields.
// A list of them is packed: a kind byte, a key if the kind has one, and a value.
#pragma once

#include <optional>
#include <string_view>

#include "converter/ir/value.h"

namespace traceconv {

enum class AttributeKind : uint8_t {
  // With a key:
  kArg,       // The traced program's data: a JSON arg, a debug annotation.
  kLabel,     // Tells samples apart, like a pprof label. A string or an integer.
  kProperty,  // A detail of the source's format, kept for a writer of the same format. Others may ignore it.
  // Without:
  kActivityId,         // 16 bytes, as a GUID is stored.
  kRelatedActivityId,  // 16 bytes.
  kTraceId,            // 16 bytes.
  kSpanId,             // Unsigned.
  kOpcode,             // Unsigned; overrides the type's.
  kVersion,            // Unsigned; overrides the type's.
  kThreadTime,         // Signed: the thread's CPU clock, in nanoseconds.
  kThreadDuration,     // Signed: the CPU nanoseconds of a complete slice.
  kFlow,               // Unsigned: the key of a flow that starts at, or passes through, this slice or instant.
  kFlowEnd,            // Unsigned: the key of a flow that ends at it.
};
constexpr AttributeKind kLastAttributeKind = AttributeKind::kFlowEnd;

constexpr bool has_key(AttributeKind kind) { return kind <= AttributeKind::kProperty; }
constexpr bool is_flow(AttributeKind kind) { return kind == AttributeKind::kFlow || kind == AttributeKind::kFlowEnd; }

// Starts an attribute. Write exactly one value to the result: `add_arg(buffer, "size").integer(5)`.
inline ValueWriter add_attribute(Buffer& to, AttributeKind kind, std::string_view key = {}) {
  to.put(kind);
  if (has_key(kind)) to.put_sized(key);
  return ValueWriter(to);
}
inline ValueWriter add_arg(Buffer& to, std::string_view key) { return add_attribute(to, AttributeKind::kArg, key); }

struct Attribute {
  AttributeKind kind;
  std::string_view key;
  Value value;
};

class AttributeReader {
 public:
  explicit AttributeReader(std::string_view packed) : in_(packed) {}

  bool more() const { return in_.more(); }
  Attribute next() {
    const auto kind = static_cast<AttributeKind>(in_.byte());
    const std::string_view key = has_key(kind) ? in_.key() : std::string_view();
    return {kind, key, in_.value()};
  }

 private:
  ValueReader in_;
};

// The first match.
std::optional<Value> find_attribute(std::string_view packed, AttributeKind kind, std::string_view key = {});

}  // namespace traceconv
