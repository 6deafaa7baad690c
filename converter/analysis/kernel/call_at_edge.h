#pragma once

#include <string_view>

#include "converter/ir/conventions.h"
#include "converter/ir/event.h"

namespace traceconv {

// The kProperty of a derived record that repeats, at the start of a cut or a part, the entry of a system call or an
// interrupt that is still going on. It may only begin a slice, and is no record to count or to list.
constexpr std::string_view kCallAtEdge = "call_at_edge";
inline bool is_call_at_edge(const Event& event) {
  return event.has(Event::kDerived) && find_property(event.attributes(), kCallAtEdge);
}

}  // namespace traceconv
