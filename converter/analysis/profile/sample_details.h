#pragma once

#include <algorithm>

#include "converter/ir/attributes.h"
#include "converter/ir/dotnet_events.h"
#include "converter/ir/event.h"

namespace traceconv {

// `perf record --call-graph dwarf` gives every sample a data address of 0, and a data source of "not available".
inline bool are_blank_addresses(const std::vector<Field>& fields, std::string_view packed) {
  constexpr uint32_t kSourceNotAvailable = 0x05080021;
  if (packed.size() != fields.size() * sizeof(uint64_t)) return false;
  return std::ranges::all_of(fields, [&packed](const Field& field) {
    const auto value = load<uint64_t>(packed.data());
    packed.remove_prefix(sizeof value);
    return field.kind == FieldKind::kPointer &&
           (value == 0 || (static_cast<uint32_t>(value) == kSourceNotAvailable && field.name == "data_src"));
  });
}

// Whether a sample tells more than its stack and its weight. A timeline has no place for that but an instant.
inline bool has_details(const RecordType& type, const Event& sample) {
  for (AttributeReader in(sample.attributes()); in.more();) {
    if (in.next().kind != AttributeKind::kProperty) return true;
  }
  // The one field of a .NET thread sample shows as its leaf frame.
  return sample.fields_size != 0 && !is_thread_sample(type) && !are_blank_addresses(type.fields, sample.fields());
}

}  // namespace traceconv
