// Events of user_events that describe themselves with an EventHeader. One tracepoint serves all events of a provider
// that have one level and one set of keywords; each payload holds its event's name and the names of its fields.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "converter/base/string_index.h"
#include "converter/ir/catalog.h"
#include "readers/common/linux/tracepoint_format.h"

namespace traceconv {

// Where the header starts in a payload. Nothing if the tracepoint has none.
std::optional<uint32_t> event_header_offset(const TracepointFormat& format);

// Each thread has its own.
class EventHeaderDecoder {
 public:
  explicit EventHeaderDecoder(Catalog& catalog) : catalog_(catalog) {}

  // Appends the event's fields as args, and its activity ids. The result is `tracepoint` with the provider, name,
  // level, keywords and opcode of the event. It is kNone, and nothing is appended, if `event` makes no sense.
  TypeId decode(std::string_view event, TypeId tracepoint, Buffer& attributes);

 private:
  Catalog& catalog_;
  Buffer key_;
  StringIndex keys_;
  std::vector<TypeId> types_;  // By index in keys_.
};

}  // namespace traceconv
