#include "converter/ir/event.h"

#include <array>

namespace traceconv {

std::string_view kind_name(Kind kind) {
  constexpr std::array<std::string_view, kKindCount> kNames = {
      "sample",        "instant",    "begin",     "end",      "complete", "async_begin", "async_end",
      "async_instant", "flow_start", "flow_step", "flow_end", "counter",  "switch",      "wakeup"};
  return kNames[static_cast<size_t>(kind)];
}

}  // namespace traceconv
