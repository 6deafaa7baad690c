#include "app/pipeline/privacy/event_redaction.h"

#include <cstring>

#include "converter/analysis/slices/flow_binder.h"
#include "converter/ir/conventions.h"
#include "converter/ir/dotnet_events.h"
#include "converter/ir/java_events.h"
#include "schemas/chrome_json.h"

namespace traceconv {
namespace {

// Viewers of NetTrace take the names of methods, types, spans and counters from such fields.
bool is_dotnet_name_field(const RecordType& type, std::string_view key) {
  if (is_of_dotnet_runtime(type) || type.provider == "Microsoft-Diagnostics-DiagnosticSource")
    return key.ends_with("Name") || key.ends_with("Namespace") || key.ends_with("Signature") || key == "ExceptionType";
  if (type.provider == "System.Diagnostics.Metrics")
    return key == "meterName" || key == "instrumentName" || key == "unit" || key == "rate" || key.ends_with("alue");
  return type.name == "EventCounters" && (key.ends_with("Name") || key == "DisplayUnits" || key == "CounterType");
}

// The source's own spelling of an event's key. A writer makes new ids from the key.
bool spells_key(const Event& event, const Attribute& attribute) {
  namespace json = chrome_json_schema;
  if (attribute.kind != AttributeKind::kProperty) return false;
  const std::string_view key = attribute.key;
  if (key == json::kBindId || key == "json.flow_in" || key == "json.flow_out") return true;
  return (is_async(event.kind) || is_flow_point(event.kind)) &&
         (key == json::kId || key == json::kId2 || key == json::kLegacyId || key == "json.scope");
}

// Such a format has put the program's text into the name.
bool takes_text(std::string_view format) {
  for (size_t at = format.find('%'); at != std::string_view::npos; at = format.find('%', at + 1)) {
    at = format.find_first_not_of("-+ #0123456789.*hl", at + 1);
    if (at == std::string_view::npos) return false;
    if (format[at] == 's' || format[at] == 'c') return true;
  }
  return false;
}

}  // namespace

EventData EventRedaction::of(const Event& event) {
  std::string_view name = event.name();
  attributes_.clear();
  for (AttributeReader in(event.attributes()); in.more();) {
    const Attribute attribute = in.next();
    if (attribute.key == kNameFormat && attribute.kind == AttributeKind::kProperty &&
        attribute.value.kind == ValueKind::kString && name != attribute.value.bytes &&
        takes_text(attribute.value.bytes)) {
      findings_.add(Private::kText);
      name = attribute.value.bytes;
    }
    if (!spells_key(event, attribute)) values_.add(attribute, attributes_);
  }
  fields_.clear();
  if (event.fields_size != 0) {
    ByteCursor in(event.fields(), {"an event's fields", 0});
    for (const Field& field : catalog_[event.type].fields) add_field(field, event, in);
  }
  return {event.stack(), values_.name(name), fields_.view(), attributes_.view()};
}

void EventRedaction::add_field(const Field& field, const Event& event, ByteCursor& in) {
  const char* what = field.name.c_str();
  if (field.kind == FieldKind::kString) {
    const std::string_view text = text_of_field(field.name, in.bytes(in.read<uint32_t>(what), what), event);
    fields_.put(static_cast<uint32_t>(text.size()));
    fields_.append(text);
  } else if (field.kind == FieldKind::kBytes) {
    // Viewers read the runtime's records by the counts in other fields.
    const bool keeps_size = is_of_dotnet_runtime(catalog_[event.type]);
    const std::string_view bytes = in.bytes(in.read<uint32_t>(what), what);
    fields_.put(static_cast<uint32_t>(keeps_size ? bytes.size() : 0));
    add_blank(field.name, bytes, keeps_size);
  } else if (field.kind == FieldKind::kStruct) {
    for (const Field& child : field.children) add_field(child, event, in);
  } else if (field.kind == FieldKind::kArray) {
    const Field& item = field.children.front();
    const uint32_t count = field.count != 0 ? field.count : in.read<uint32_t>(what);
    if (field.count == 0) fields_.put(count);
    if (item.kind >= FieldKind::kInt8 && item.kind <= FieldKind::kUint16)  // Bytes, or the units of a text.
      return add_blank(field.name, in.bytes(count * fixed_size(item).value_or(0), what), true);
    for (uint32_t i = 0; i < count; ++i) add_field(item, event, in);
  } else {
    fields_.append(in.bytes(fixed_size(field).value_or(0), what));
  }
}

std::string_view EventRedaction::text_of_field(std::string_view key, std::string_view text, const Event& event) {
  const RecordType& type = catalog_[event.type];
  if (text.empty()) return text;
  const bool is_kernel_symbol = key.ends_with("_symbol");  // What a tracepoint's address stands for.
  if (is_thread_key(key) || is_kernel_symbol || is_dotnet_name_field(type, key)) return values_.name(text);
  if (is_of_dotnet_runtime(type) && key.ends_with("Path")) return values_.path(text);
  if (is_of_dotnet_runtime(type) && key == "CommandLine") {  // Viewers name the process after it.
    const std::string& program = catalog_[catalog_[event.track].process].name;
    if (text != program) findings_.add(Private::kCommandLine);
    return program;
  }
  findings_.add(is_java_environment(type) ? Private::kEnvironment : Private::kText, key);
  return {};
}

void EventRedaction::add_blank(std::string_view key, std::string_view bytes, bool keeps_size) {
  if (bytes.find_first_not_of('\0') != std::string_view::npos) findings_.add(Private::kBytes, key);
  if (keeps_size && !bytes.empty()) std::memset(fields_.extend(bytes.size()), 0, bytes.size());
}

}  // namespace traceconv
