#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "converter/ir/attributes.h"
#include "converter/ir/losses.h"

namespace traceconv::otlp {

// Turns OTLP's texts, values and pairs into the IR's. Each thread needs its own. Methods throw MalformedMessage.
class Values {
 public:
  explicit Values(Losses& losses) : losses_(losses) {}

  // Valid until the next call.
  std::string_view text(std::string_view bytes);
  void add_value(std::string_view any_value, Buffer& to) { add_nested(any_value, to, 0); }
  // A KeyValue, as a member of an object or as an arg.
  void add_member(std::string_view pair, Buffer& to) { add_pair(pair, to, 0); }
  void add_arg(std::string_view pair, Buffer& to) {
    to.put(AttributeKind::kArg);
    add_pair(pair, to, 0);
  }
  // Leaves out an empty one.
  void add_text_arg(std::string_view key, std::string_view bytes, Buffer& to);

  // The string table, in a request of profiles.
  std::span<const std::string_view> strings;
  std::string_view string_at(uint64_t index);

 private:
  void add_nested(std::string_view any_value, Buffer& to, size_t depth);
  void add_pair(std::string_view pair, Buffer& to, size_t depth);

  Losses& losses_;
  std::string repaired_;
};

struct TraceId {
  uint64_t high = 0;
  uint64_t low = 0;

  auto operator<=>(const TraceId&) const = default;
};

// A short id counts as padded with zeros in front. Both throw MalformedMessage for a long one.
uint64_t span_id_of(std::string_view bytes);
TraceId trace_id_of(std::string_view bytes);

// The attributes kTraceId and kSpanId.
void add_ids(TraceId trace, uint64_t span, Buffer& to);

}  // namespace traceconv::otlp
