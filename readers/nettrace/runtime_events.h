// The events of the .NET runtime, for which files carry neither names nor fields.
#pragma once

#include "readers/nettrace/metadata.h"

namespace traceconv::nettrace {

// What a kind of event says, beyond its fields.
enum class Meaning : uint8_t {
  kRecord,
  kBegin,  // Of a slice on its thread.
  kEnd,
  kActivityBegin,  // Of a slice that may end on another thread.
  kActivityEnd,
  kSpanBegin,  // Of an ActivitySource's span.
  kSpanEnd,
  kGcBegin,
  kGcEnd,
  kDynamicGc,
  kJitBegin,
  kMethodLoad,
  kMethodUnload,
  kMethodAtEnd,
  kModule,
  kThreadSample,
  kAllocationTick,
  kAllocationSample,
  kProcessInfo,
  kEventCounters,
  kSystem,           // Of Universal.System.
  kUniversalSample,  // Of Universal.Events.
  kOurs,             // Has a role note.
};

struct RuntimeEvent {
  uint32_t id;
  std::string_view name;      // As TraceEvent has it.
  std::string_view fields{};  // Of the latest version; earlier ones have fewer.
  Meaning meaning = Meaning::kRecord;
  std::string_view slice{};  // The name of the slice that it begins or ends.
};

// Null if the event is not one of the runtime's, or is unknown.
const RuntimeEvent* find_runtime_event(const EventMetadata& metadata);

// `list` is like "Count:4 Name:s": 1, 2, 4 or 8 unsigned bytes, d for a double, g a GUID, p a pointer, s a string,
// x 8 bytes shown in hex, b a 4-byte bool, and k an array of keys and values.
std::vector<WireField> fields_from_list(std::string_view list, uint32_t pointer_size);

Meaning meaning_of(const EventMetadata& metadata, const FileHeader& header);

// The opcode that is declared, or else the one that a name ending in Start or Stop implies.
uint8_t opcode_of(const EventMetadata& metadata);
// The name without the Start or Stop that its opcode repeats.
std::string_view task_name(const EventMetadata& metadata);
// As TraceEvent has it, such as "Order/Start".
std::string shown_name(const EventMetadata& metadata);

}  // namespace traceconv::nettrace
