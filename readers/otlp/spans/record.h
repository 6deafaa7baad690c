// A decoded span, as it waits for the rest of its trace.
#pragma once

#include <cstdint>
#include <string_view>

#include "converter/base/bytes.h"
#include "readers/otlp/values.h"

namespace traceconv::otlp {

// The name follows, then the packed attributes, then for each event a time, a sized name and sized attributes.
//
// A link is a record in the trace that it points to, before that trace's spans. Its `parent` is the key of its flow.
struct SpanRecord {
  static constexpr int64_t kLinkTime = kInt64Min;

  TraceId trace{};
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  uint64_t id = 0;
  uint64_t parent = 0;
  uint32_t size = sizeof(SpanRecord);  // With what follows.
  uint32_t name_size = 0;
  uint32_t attributes_size = 0;
  uint32_t resource = 0;
  uint32_t scope = 0;
  uint32_t unused = 0;

  bool is_link() const { return start_ns == kLinkTime; }
};

// Viewers draw every arrow of a slice, and NetTrace has limited room for its labels.
constexpr uint32_t kMaxArrows = 256;

}  // namespace traceconv::otlp
