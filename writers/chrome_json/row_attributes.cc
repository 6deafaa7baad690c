#include "writers/chrome_json/row_attributes.h"

#include <fmt/format.h>

#include "converter/base/text/text.h"
#include "converter/ir/record_type.h"
#include "schemas/chrome_json.h"

namespace traceconv::chrome_json_writer {
namespace {

// The first three groups of a GUID are stored little-endian.
void append_guid(Buffer& to, std::string_view bytes) {
  if (bytes.size() != sizeof(Guid)) return append_json_string(to, to_hex(bytes));
  constexpr int kDash = -1;
  char* at = store(to.room(room_for(sizeof(Guid))), '"');
  for (const int index : {3, 2, 1, 0, kDash, 5, 4, kDash, 7, 6, kDash, 8, 9, kDash, 10, 11, 12, 13, 14, 15}) {
    at = index == kDash ? store(at, '-') : store_hex_byte(at, bytes[index]);
  }
  to.advance_to(store(at, '"'));
}

// Whether the encoder writes that key itself, so that a property must not.
bool is_own_key(std::string_view key) {
  return key == "ph" || key == "pid" || key == "tid" || key == "name" || key == "cat" || key == "ts" || key == "args";
}

[[gnu::always_inline]] inline int64_t take_signed(ValueReader& in) { return in.value().as_int(); }

}  // namespace

void RowAttributes::add(std::string_view padded) {
  for (ValueReader in(padded); in.more();) {
    const auto kind = static_cast<AttributeKind>(in.byte());
    const size_t left = padded.data() + padded.size() - in.position();
    if (kind == AttributeKind::kArg || kind == AttributeKind::kLabel) {
      char* at = store(store_string(args.room(room_for(left)), in.key()), ':');
      args.advance_to(store(store_value(at, in, WideIntegers::kQuoted), ','));
    } else if (kind == AttributeKind::kThreadTime) {
      thread_time_ns = take_signed(in);
    } else if (kind == AttributeKind::kThreadDuration) {
      thread_duration_ns = take_signed(in);
    } else if (kind == AttributeKind::kProperty) {
      add_property(in.key(), in, left);
    } else {
      add_correlation(kind, in.value());
    }
  }
}

void RowAttributes::add_arg(std::string_view key, const Value& value, WideIntegers wide) {
  append_key(args, key);
  append_value(args, value, wide);
  args.push(',');
}

void RowAttributes::add_correlation(AttributeKind kind, const Value& value) {
  if (kind == AttributeKind::kActivityId || kind == AttributeKind::kRelatedActivityId) {
    args.append(kind == AttributeKind::kActivityId ? "\"activity_id\":" : "\"related_activity_id\":");
    append_guid(args, value.bytes);
    args.push(',');
  }
  if (kind == AttributeKind::kTraceId) add_arg("trace_id", value);
  if (kind == AttributeKind::kSpanId) {
    add_arg("span_id", {.kind = ValueKind::kString, .bytes = fmt::format("{:016x}", value.bits)});
  }
}

void RowAttributes::add_property(std::string_view name, ValueReader& padded, size_t size) {
  namespace schema = chrome_json_schema;
  if (!name.starts_with(schema::kPrefix)) {
    padded.value();
    return;
  }
  const std::string_view key = name.substr(schema::kPrefix.size());
  if (is_own_key(key)) {
    const Value value = padded.value();
    const bool is_small = value.kind == ValueKind::kInt && value.bits <= INT32_MAX;
    if (name == schema::kPhase && value.kind == ValueKind::kString) phase = value.bytes;
    if (name == schema::kPid && is_small) pid = static_cast<int32_t>(value.bits);
    if (name == schema::kTid && is_small) tid = static_cast<int32_t>(value.bits);
    return;
  }
  const bool is_id = name == schema::kId || name == schema::kId2;
  has_id |= is_id && !has_new_id_;
  has_scope |= key == "s";
  char* at = store(keys.room(room_for(size)), ',');
  at = is_id && has_new_id_ ? store_bytes(at, "\"legacy_id\"") : store_string(at, key);
  keys.advance_to(store_value(store(at, ':'), padded, WideIntegers::kBare));
}

}  // namespace traceconv::chrome_json_writer
