#include "app/pipeline/privacy/value_redaction.h"

#include <algorithm>
#include <initializer_list>

#include "app/pipeline/privacy/folders.h"
#include "converter/analysis/kernel/syscall_names.h"
#include "converter/base/text/text.h"
#include "converter/ir/conventions.h"
#include "converter/ir/spans.h"
#include "schemas/chrome_json.h"
#include "schemas/pprof_properties.h"

namespace traceconv {
namespace {

bool is_one_of(std::string_view key, std::initializer_list<std::string_view> keys) {
  return std::find(keys.begin(), keys.end(), key) != keys.end();
}

bool is_hex_number(std::string_view text) {
  constexpr size_t kLongest = 18;
  const std::string_view digits = text.starts_with("0x") ? "x0123456789abcdefABCDEF" : "0123456789";
  return text.size() <= kLongest && text.find_first_not_of(digits) == std::string_view::npos;
}

// Even their numbers are private.
bool is_environment_key(std::string_view key) {
  return is_one_of(key, {"env", "Env", "ENV", "envp", "env_vars"}) || key.find("nviron") != std::string_view::npos;
}

std::string_view bare_key(std::string_view key) {
  return key.substr(key.starts_with(chrome_json_schema::kPrefix) ? chrome_json_schema::kPrefix.size() : 0);
}

}  // namespace

bool is_thread_key(std::string_view key) {
  return is_one_of(key, {"comm", "prev_comm", "next_comm", "parent_comm", "child_comm", "oldcomm", "newcomm",
                         "prev_state", "outgoing_state"});
}

ValueRedaction::Text ValueRedaction::rule_of(const Attribute& attribute) {
  namespace json = chrome_json_schema;
  const std::string_view key = attribute.key;
  if (attribute.kind != AttributeKind::kProperty) return is_thread_key(key) ? Text::kName : Text::kDrop;
  if (key.starts_with(kArchitecture)) return Text::kName;
  if (key == json::kId || key == json::kId2) return Text::kHexNumber;
  if (key == pprof_property::kMainFile || key == kProcessOrigin) return Text::kPath;
  return is_one_of(key,
                   {json::kPhase, "json.s", "json.bp", "json.cname", "json.displayTimeUnit", kLabelUnit, kAsyncTrack,
                    kSpanAncestors, kNameFormat, pprof_property::kPeriodType, pprof_property::kPeriodUnit})
             ? Text::kName
             : Text::kDrop;
}

std::string_view ValueRedaction::name(std::string_view text) {
  const std::string_view kept = without_folders(text, scratch_);
  if (kept != text) findings_.add(Private::kFolder);
  return kept;
}

std::string_view ValueRedaction::path(std::string_view text) {
  scratch_ = file_name_only(text);
  if (scratch_ != text) findings_.add(Private::kFolder);
  return scratch_;
}

void ValueRedaction::add(const Attribute& attribute, Buffer& to) {
  if (!has_key(attribute.kind)) return add_attribute(to, attribute.kind).copy(attribute.value);
  const size_t before = to.size();
  add_attribute(to, attribute.kind, name(attribute.key));
  if (!add_value(bare_key(attribute.key), attribute.value, rule_of(attribute), to)) to.truncate(before);
}

bool ValueRedaction::drop(Private kind, std::string_view key) {
  findings_.add(kind, key);
  return false;
}

bool ValueRedaction::add_value(std::string_view key, const Value& value, Text rule, Buffer& to) {
  ValueWriter out(to);
  if (value.kind < ValueKind::kString || value.kind == ValueKind::kNumber) {
    out.copy(value);
  } else if (is_environment_key(key)) {
    return drop(Private::kEnvironment, key);
  } else if (value.kind == ValueKind::kBytes) {
    return drop(Private::kBytes, key);
  } else if (value.kind != ValueKind::kString) {
    return add_items(key, value, rule, to);
  } else if (value.bytes.empty() || (rule == Text::kHexNumber && is_hex_number(value.bytes))) {
    out.copy(value);
  } else if (rule == Text::kName || rule == Text::kPath) {
    out.string(rule == Text::kName ? name(value.bytes) : path(value.bytes));
  } else {
    return drop(text_kind_, key);
  }
  return true;
}

bool ValueRedaction::add_items(std::string_view key, const Value& container, Text rule, Buffer& to) {
  ValueWriter out(to);
  const bool has_keys = container.kind == ValueKind::kObject;
  const size_t begun = has_keys ? out.begin_object() : out.begin_array();
  for (ValueReader in(container.bytes); in.more();) {
    const size_t before = to.size();
    const std::string_view inner = has_keys ? in.key() : key;
    if (has_keys) out.key(name(inner));
    Text inner_rule = rule;
    if (key == "callFrame" && inner == "functionName") inner_rule = Text::kName;  // Of V8's profiles.
    if (key == "callFrame" && inner == "url") inner_rule = Text::kPath;
    if (key == "callFrame" && inner == "scriptId") inner_rule = Text::kHexNumber;
    if (!add_value(inner, in.value(), inner_rule, to)) to.truncate(before);
  }
  out.end(begun);
  return to.size() != begun || container.bytes.empty();
}

}  // namespace traceconv
