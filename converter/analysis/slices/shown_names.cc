#include "converter/analysis/slices/shown_names.h"

#include <fmt/format.h>

#include <optional>

#include "converter/analysis/slices/slice_table.h"
#include "converter/base/text/text.h"
#include "converter/ir/conventions.h"

namespace traceconv {
namespace {

// `value` is under `key`, which must be `path` or its first steps.
std::optional<Value> value_at_path(std::string_view path, std::string_view key, const Value& value) {
  if (path == key) return value;
  if (value.kind != ValueKind::kObject || !path.starts_with(key) || path[key.size()] != '.') return std::nullopt;
  for (ValueReader in(value.bytes); in.more();) {
    const std::string_view inner = in.key();
    if (const std::optional<Value> found = value_at_path(path.substr(key.size() + 1), inner, in.value())) return found;
  }
  return std::nullopt;
}

std::optional<Value> arg_at_path(std::string_view path, std::string_view attributes) {
  for (AttributeReader in(attributes); in.more();) {
    const Attribute attribute = in.next();
    if (attribute.kind != AttributeKind::kArg && attribute.kind != AttributeKind::kLabel) continue;
    if (const std::optional<Value> found = value_at_path(path, attribute.key, attribute.value)) return found;
  }
  return std::nullopt;
}

std::string value_as_text(const Value& value) {
  switch (value.kind) {
    case ValueKind::kNull:
      return "null";
    case ValueKind::kBool:
      return value.bits != 0 ? "true" : "false";
    case ValueKind::kInt:
      return std::to_string(value.as_int());
    case ValueKind::kUint:
      return std::to_string(value.bits);
    case ValueKind::kPointer:
      return fmt::format("{:#x}", value.bits);
    case ValueKind::kDouble:
      return fmt::format("{}", value.as_double());
    case ValueKind::kBytes:
      return to_hex(value.bytes);
    case ValueKind::kString:
    case ValueKind::kNumber:
      return std::string(value.bytes);
    case ValueKind::kArray:
    case ValueKind::kObject:
      break;
  }
  const bool has_keys = value.kind == ValueKind::kObject;
  std::string text = has_keys ? "{" : "[";
  for (ValueReader in(value.bytes); in.more();) {
    if (has_keys) text.append(in.key()).append(": ");
    text += value_as_text(in.value());
    if (in.more()) text += ", ";
  }
  return text + (has_keys ? "}" : "]");
}

// A name that has been through this before stays as it is.
std::string_view join_name(std::string_view name, std::string_view value, std::string& joined) {
  if (value.empty()) return {};
  joined.assign(" ").append(value);
  if (name.ends_with(joined) || name == value) return {};
  name.empty() ? joined.erase(0, 1) : joined.insert(0, name);
  return cut_utf8(joined, kMaxNameSize);
}

// Readers keep it even when no args are wanted, but only in first place, where clang has it.
std::string_view clang_detail(const Event& event) {
  for (AttributeReader in(event.attributes()); in.more();) {
    const Attribute attribute = in.next();
    if (attribute.kind != AttributeKind::kArg) continue;
    return attribute.key == kDetailArg && attribute.value.kind == ValueKind::kString ? attribute.value.bytes : "";
  }
  return {};
}

}  // namespace

std::string_view NameWithArg::of(const Event& event) {
  if (arg_.empty() || (event.kind != Kind::kComplete && !begins_slice(event.kind))) return {};
  std::optional<Value> value = arg_at_path(arg_, event.attributes());
  if (!value && event.fields_size != 0) {
    fields_.clear();
    append_fields_as_args(catalog_[event.type].fields, event.fields(), fields_);
    value = arg_at_path(arg_, fields_.view());
  }
  return value ? join_name(event_name(catalog_, event), value_as_text(*value), name_) : std::string_view();
}

void ProfileNames::learn_processes() {
  for (; processes_known_ < catalog_.process_limit(); ++processes_known_) {
    const ProcessId id{processes_known_};
    const std::string& attributes = catalog_[id].attributes;
    if (find_attribute(attributes, AttributeKind::kProperty, kIsClang)) rules_[id] = Rule::kDetail;
    if (find_attribute(attributes, AttributeKind::kProperty, kHasNameFormats)) rules_[id] = Rule::kFormat;
    has_rules_ |= rules_[id] != Rule::kNone;
  }
}

std::string_view ProfileNames::of(const Event& event) {
  if (!has_rules() || (event.kind != Kind::kComplete && !begins_slice(event.kind))) return {};
  const Rule rule = rule_of(event);
  if (rule == Rule::kDetail) return join_name(event_name(catalog_, event), clang_detail(event), name_);
  const auto format =
      rule == Rule::kFormat ? find_attribute(event.attributes(), AttributeKind::kProperty, kNameFormat) : std::nullopt;
  return format && format->kind == ValueKind::kString ? format->bytes : std::string_view();
}

}  // namespace traceconv
