// Spans: async slices that name their parent, which may be under another key, in another process, or at another time.
//
// The attributes of a span's begin start with kTraceId and kSpanId, and have the property kParentSpan. Spans of one
// key nest exactly, each directly in its parent.
#pragma once

#include <string_view>

#include "converter/ir/attributes.h"
#include "converter/ir/event.h"

namespace traceconv {

// The name of the record type of async instants that only add to a span.
constexpr std::string_view kSpanEvent = "span_event";

// Keys of kProperty attributes.
constexpr std::string_view kParentSpan = "parent";  // Unsigned: a span id in the same trace, or 0.
// Only for a span that begins while its parent is not running: the names of its ancestors, the parent's last. It
// comes before kParentSpan.
constexpr std::string_view kSpanAncestors = "ancestors";

inline bool begins_span(const Event& event) {
  if (event.kind != Kind::kAsyncBegin) return false;
  const std::string_view attributes = event.attributes();
  return attributes.starts_with(static_cast<char>(AttributeKind::kTraceId)) &&
         find_attribute(attributes, AttributeKind::kProperty, kParentSpan);
}

}  // namespace traceconv
