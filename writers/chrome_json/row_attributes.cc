#include "writers/chrome_json/row_attributes.h"

#include <fmt/core.h>

#include "converter/base/text.h"
#include "converter/ir/record_type.h"
#include "schemas/chrome_json.h"

namespace traceconv::chrome_json_writer {
namespace {

std::string guid_text(std::string_view bytes) {
  if (bytes.size() != sizeof(Guid)) return to_hex(bytes);
  return fmt::format("{:08x}-{:04x}-{:04x}-{}-{}", load<uint32_t>(bytes.data()), load<uint16_t>(bytes.data() + 4),
                     load<uint16_t>(bytes.data() + 6), to_hex(bytes.substr(8, 2)), to_hex(bytes.substr(10)));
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
  const auto add_text = [this](std::string_view key, std::string_view text) {
    add_arg(key, {.kind = ValueKind::kString, .bytes = text});
  };
  if (kind == AttributeKind::kActivityId) add_text("activity_id", guid_text(value.bytes));
  if (kind == AttributeKind::kRelatedActivityId) add_text("related_activity_id", guid_text(value.bytes));
  if (kind == AttributeKind::kTraceId) add_arg("trace_id", value);
  if (kind == AttributeKind::kSpanId) add_text("span_id", fmt::format("{:016x}", value.bits));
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
