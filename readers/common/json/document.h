// The top level of a format that is one JSON object.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "readers/common/json/text_stream.h"

namespace traceconv::json {

// Calls `read_member(key)` for each member of the object at `text`; it must take the value.
void read_members(TextStream& text, const std::function<void(const std::string&)>& read_member);

// The same for a whole file, in which a Chrome trace's key is an InputError. Returns the fault that ended the reading.
std::optional<TextFault> read_document(TextStream& text, const std::function<void(const std::string&)>& read_member);

}  // namespace traceconv::json
