// What a file says about one kind of event.
#pragma once

#include <vector>

#include "converter/ir/record_type.h"
#include "readers/nettrace/container.h"

namespace traceconv::nettrace {

struct WireField {
  std::string name;
  wire::TypeCode type = wire::TypeCode::kUint8;
  bool is_pointer = false;
  uint16_t count = 0;                 // Of a fixed array.
  std::vector<WireField> children{};  // A struct's members, or an array's one element.
};

struct EventMetadata {
  uint32_t id = 0;
  std::string provider;
  uint32_t event_id = 0;
  std::string name;
  std::vector<WireField> fields;
  std::optional<Guid> provider_guid;
  std::optional<uint8_t> opcode;
  uint64_t keywords = 0;
  uint8_t version = 0;
  uint8_t level = 0;
  Notes notes;
  size_t size = 0;  // In the file.
};

// Fields that cannot be understood are left out, so that the event's payload is kept as bytes.
EventMetadata parse_metadata_v4(ByteCursor payload);
EventMetadata parse_metadata_v6(ByteCursor row);

}  // namespace traceconv::nettrace
