// The attributes that become fields, and their JSON text for where no field fits.
#pragma once

#include "converter/ir/attributes.h"

namespace traceconv::nettrace_writer {

inline bool is_shown_as_field(AttributeKind kind) { return kind <= AttributeKind::kLabel; }

template <typename Visit>
void for_each_arg(std::string_view attributes, Visit visit) {
  for (AttributeReader in(attributes); in.more();) {
    const Attribute attribute = in.next();
    if (is_shown_as_field(attribute.kind)) visit(attribute.key, attribute.value);
  }
}

template <typename Visit>
void for_each_member(const Value& object, Visit visit) {
  for (ValueReader in(object.bytes); in.more();) {
    const std::string_view key = in.key();
    visit(key, in.value());
  }
}

// Appends the args as one JSON object, or nothing if there are none.
void append_args_as_json(Buffer& to, std::string_view attributes);
void append_json(Buffer& to, const Value& value);

}  // namespace traceconv::nettrace_writer
