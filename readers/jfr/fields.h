// The members of an event as the declared fields of a record.
#pragma once

#include <tsl/robin_map.h>

#include <string>

#include "converter/ir/record_type.h"
#include "readers/jfr/names.h"

namespace traceconv::jfr {

// A key becomes the text of its value. Nothing if that takes more than `fields_left` fields, or a class is not
// declared.
std::optional<Field> field_for(const Member& member, size_t& fields_left, unsigned depth = 0);

// One thread's, for one chunk.
class FieldPacker {
 public:
  FieldPacker(const Pools& pools, const Names& names, const TickClock& clock)
      : pools_(pools), names_(names), clock_(clock) {}

  void pack(const Member& member, ByteCursor& in, Buffer& to);
  // Valid until the next call.
  std::string_view text_for(const Class& type, uint64_t key);

 private:
  void pack_item(const Member& member, ByteCursor& in, Buffer& to);

  const Pools& pools_;
  const Names& names_;
  const TickClock& clock_;
  std::string text_;
  std::string texts_;
  tsl::robin_map<uint32_t, std::pair<uint32_t, uint32_t>, NumberHash> known_;  // The start and size of an entry's text.
};

}  // namespace traceconv::jfr
