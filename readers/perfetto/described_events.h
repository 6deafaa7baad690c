// Tracepoints that the recorder has no schema for. It makes one up for each, and puts it in the bundles.
#pragma once

#include <vector>

#include "readers/perfetto/context.h"

namespace traceconv::perfetto {

class DescribedEvents {
 public:
  explicit DescribedEvents(Context& context) : context_(context), charge_(context.trace.budget, "ftrace schemas") {}

  void describe(std::string_view event_schema);
  // Makes `fields` those of the event in that field of an FtraceEvent. kNone if it has not been described.
  TypeId pack(const WireField& event, Buffer& fields);

 private:
  struct Schema {
    uint64_t hash = 0;
    TypeId type = TypeId::kNone;
    std::vector<uint32_t> numbers;
    std::vector<uint32_t> kinds;  // Each a SchemaField::Type.
  };

  Context& context_;
  NumberMap<Schema> schemas_;
  std::vector<WireField> values_;
  std::string repaired_;
  MemoryCharge charge_;
};

}  // namespace traceconv::perfetto
