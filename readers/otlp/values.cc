#include "readers/otlp/values.h"

#include <array>

#include "converter/base/proto/wire_reader.h"
#include "converter/base/text/text.h"
#include "readers/otlp/fields.h"
#include "readers/otlp/losses.h"

namespace traceconv::otlp {

std::string_view Values::text(std::string_view bytes) {
  const std::string_view valid = as_utf8(bytes, repaired_);
  if (valid.data() != bytes.data()) losses_.add(kBadUnicode);
  return valid;
}

std::string_view Values::string_at(uint64_t index) {
  if (index < strings.size()) return strings[index];
  if (index != 0) losses_.add_named(kMissingEntry, "string");
  return {};
}

void Values::add_text_arg(std::string_view key, std::string_view bytes, Buffer& to) {
  if (!bytes.empty()) traceconv::add_arg(to, key).string(text(bytes));
}

void Values::add_pair(std::string_view pair, Buffer& to, size_t depth) {
  const Message fields(pair);
  const uint64_t index = fields[PairField::kKeyIndex];
  to.put_sized(index != 0 ? string_at(index) : text(fields.bytes(PairField::kKey)));
  add_nested(fields.bytes(PairField::kValue), to, depth);
}

void Values::add_nested(std::string_view any_value, Buffer& to, size_t depth) {
  constexpr size_t kMaxDepth = 64;
  ValueWriter out(to);
  WireField field;
  for (WireReader in(any_value); in.more();) field = in.next();
  switch (field.number) {
    case ValueField::kString:
      return out.string(text(field.bytes));
    case ValueField::kBool:
      return out.boolean(field.value != 0);
    case ValueField::kInt:
      return out.integer(field.as_int());
    case ValueField::kDouble:
      return out.real(field.as_double());
    case ValueField::kBytes:
      return out.bytes(field.bytes);
    case ValueField::kStringIndex:
      return out.string(string_at(field.value));
    case ValueField::kArray:
    case ValueField::kMap:
      break;
    default:
      if (field.number != 0) losses_.add_named(kUnknownField, "value." + std::to_string(field.number));
      return out.null();
  }
  if (depth == kMaxDepth) {
    losses_.add(kTooDeep);
    return out.null();
  }
  const bool is_map = field.number == ValueField::kMap;
  const size_t begun = is_map ? out.begin_object() : out.begin_array();
  each_field(field.bytes, ListField::kItems, [&](const WireField& item) {
    is_map ? add_pair(item.bytes, to, depth + 1) : add_nested(item.bytes, to, depth + 1);
    // References to the string table can make a small message large.
    if (to.size() - begun > 2 * kMaxPieceSize) throw MalformedMessage("a value is too large");
  });
  out.end(begun);
}

uint64_t span_id_of(std::string_view bytes) {
  if (bytes.size() == sizeof(uint64_t)) return load<uint64_t>(bytes.data(), ByteOrder::kBig);
  if (bytes.size() > sizeof(uint64_t)) throw MalformedMessage("an id is too long");
  uint64_t id = 0;
  for (const char byte : bytes) id = id << 8 | static_cast<uint8_t>(byte);
  return id;
}

TraceId trace_id_of(std::string_view bytes) {
  const size_t high = bytes.size() - std::min(bytes.size(), sizeof(uint64_t));
  return {span_id_of(bytes.substr(0, high)), span_id_of(bytes.substr(high))};
}

void add_ids(TraceId trace, uint64_t span, Buffer& to) {
  std::array<char, sizeof(TraceId)> bytes{};
  store(store(bytes.data(), byte_swap(trace.high)), byte_swap(trace.low));
  add_attribute(to, AttributeKind::kTraceId).bytes({bytes.data(), bytes.size()});
  add_attribute(to, AttributeKind::kSpanId).unsigned_integer(span);
}

}  // namespace traceconv::otlp
