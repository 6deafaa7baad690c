#pragma once

#include <algorithm>
#include <string_view>

#include "converter/ir/chunk.h"
#include "converter/ir/conventions.h"

namespace traceconv {

// The kProperty of a derived record that repeats, at the start of a cut or a part, the entry of a system call or an
// interrupt that is still going on. It may only begin a slice, and is no record to count or to list.
constexpr std::string_view kCallAtEdge = "call_at_edge";
inline bool is_call_at_edge(const Event& event) {
  return event.has(Event::kDerived) && find_property(event.attributes(), kCallAtEdge);
}
inline bool has_call_at_edge(const Chunk& batch) {
  return batch.has_derived && batch.kinds.has(Kind::kInstant) &&
         std::ranges::any_of(batch.events, [](const Event& event) { return is_call_at_edge(event); });
}

}  // namespace traceconv
