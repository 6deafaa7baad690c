// The metadata events that a JSON input leaves in the trace's attributes, for its writer.
#pragma once

#include <functional>

#include "converter/ir/value.h"

namespace traceconv {

// Whose an event is.
struct MetadataOwner {
  int64_t pid = 0;
  int64_t tid = 0;
  bool is_thread = false;
};

// Appends each event for which `keeps` is true, with the numbers that it has left.
void copy_metadata_events(std::string_view trace_attributes, Buffer& to,
                          const std::function<bool(MetadataOwner&)>& keeps);

// Puts such a list in place of the trace's own.
void set_metadata_events(std::string& trace_attributes, std::string_view events);

}  // namespace traceconv
