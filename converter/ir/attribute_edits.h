// Changing packed attributes.
#pragma once

#include <string>

#include "converter/ir/attributes.h"

namespace traceconv {

template <typename Keeps>
void copy_attributes_if(std::string_view packed, Buffer& to, Keeps keeps) {
  for (AttributeReader in(packed); in.more();) {
    const Attribute attribute = in.next();
    if (keeps(attribute)) add_attribute(to, attribute.kind, attribute.key).copy(attribute.value);
  }
}

// Without a value, it removes the property.
inline void set_property(std::string& packed, std::string_view key, const std::optional<Value>& value) {
  Buffer edited;
  copy_attributes_if(packed, edited,
                     [&](const Attribute& a) { return a.kind != AttributeKind::kProperty || a.key != key; });
  if (value) add_attribute(edited, AttributeKind::kProperty, key).copy(*value);
  packed = edited.view();
}
inline void set_property(std::string& packed, std::string_view key, std::string_view utf8) {
  set_property(packed, key, Value{.kind = ValueKind::kString, .bytes = utf8});
}
inline void set_property(std::string& packed, std::string_view key, int64_t number) {
  set_property(packed, key, Value{.kind = ValueKind::kInt, .bits = static_cast<uint64_t>(number), .bytes = {}});
}

}  // namespace traceconv
