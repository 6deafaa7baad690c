#include "converter/ir/attributes.h"

namespace traceconv {

std::optional<Value> find_attribute(std::string_view packed, AttributeKind kind, std::string_view key) {
  for (AttributeReader attributes(packed); attributes.more();) {
    const Attribute attribute = attributes.next();
    if (attribute.kind == kind && attribute.key == key) return attribute.value;
  }
  return std::nullopt;
}

}  // namespace traceconv
