#include "readers/nettrace/runtime_events.h"

#include "converter/base/text/text.h"

namespace traceconv::nettrace {
namespace {

bool ends_in(std::string_view name, std::string_view lower_suffix) {
  return name.size() >= lower_suffix.size() && to_lower(name.substr(name.size() - lower_suffix.size())) == lower_suffix;
}

std::string opcode_name(uint8_t opcode) {
  constexpr std::string_view kNames[] = {"",          "Start", "Stop",   "DCStart", "DCStop",
                                         "Extension", "Reply", "Resume", "Suspend", "Send"};
  constexpr uint8_t kReceive = 240;
  if (opcode < std::size(kNames)) return std::string(kNames[opcode]);
  return opcode == kReceive ? "Receive" : std::to_string(opcode);
}

WireField field_from_letter(std::string_view name, char letter, uint32_t pointer_size) {
  using wire::TypeCode;
  constexpr std::string_view kLetters = "1248dgsbxk";
  constexpr TypeCode kTypes[] = {TypeCode::kUint8,  TypeCode::kUint16, TypeCode::kUint32,      TypeCode::kUint64,
                                 TypeCode::kDouble, TypeCode::kGuid,   TypeCode::kUtf16String, TypeCode::kBool32,
                                 TypeCode::kUint64, TypeCode::kArray};
  const char type = letter != 'p' ? letter : pointer_size == 4 ? '4' : '8';
  WireField field{std::string(name), kTypes[kLetters.find(type)], letter == 'p' || letter == 'x'};
  if (letter == 'k') {
    field.children.push_back({.type = TypeCode::kStruct, .children = fields_from_list("Key:s Value:s", pointer_size)});
  }
  return field;
}

}  // namespace

std::vector<WireField> fields_from_list(std::string_view list, uint32_t pointer_size) {
  std::vector<WireField> fields;
  while (!list.empty()) {
    const size_t colon = list.find(':');
    fields.push_back(field_from_letter(list.substr(0, colon), list[colon + 1], pointer_size));
    list = trim(list.substr(colon + 2));
  }
  return fields;
}

Meaning meaning_of(const EventMetadata& metadata, const FileHeader& header) {
  if (header.is_ours && metadata.notes.has(wire::kRoleKey)) return Meaning::kOurs;
  if (const RuntimeEvent* event = find_runtime_event(metadata)) return event->meaning;
  if (metadata.provider == wire::kSystemProvider) return Meaning::kSystem;
  if (metadata.provider == wire::kSampleProvider) return Meaning::kUniversalSample;
  if (metadata.provider == "Microsoft-DotNETCore-EventPipe" && metadata.name == "ProcessInfo") {
    return Meaning::kProcessInfo;
  }
  if (metadata.name == "EventCounters") return Meaning::kEventCounters;
  const bool is_span = metadata.provider == "Microsoft-Diagnostics-DiagnosticSource";
  if (opcode_of(metadata) == wire::kStartOpcode) return is_span ? Meaning::kSpanBegin : Meaning::kActivityBegin;
  if (opcode_of(metadata) == wire::kStopOpcode) return is_span ? Meaning::kSpanEnd : Meaning::kActivityEnd;
  return Meaning::kRecord;
}

uint8_t opcode_of(const EventMetadata& metadata) {
  if (metadata.opcode) return *metadata.opcode;
  return ends_in(metadata.name, "start") ? wire::kStartOpcode : ends_in(metadata.name, "stop") ? wire::kStopOpcode : 0;
}

std::string_view task_name(const EventMetadata& metadata) {
  std::string_view name = metadata.name;
  const uint8_t opcode = opcode_of(metadata);
  const std::string_view suffix = opcode == wire::kStartOpcode ? "start" : opcode == wire::kStopOpcode ? "stop" : "";
  if (ends_in(name, suffix)) name.remove_suffix(suffix.size());
  return name;
}

std::string shown_name(const EventMetadata& metadata) {
  if (const RuntimeEvent* event = find_runtime_event(metadata)) return std::string(event->name);
  if (metadata.name.empty()) return "EventID(" + std::to_string(metadata.event_id) + ")";
  const uint8_t opcode = opcode_of(metadata);
  return std::string(task_name(metadata)) + (opcode != 0 ? "/" + opcode_name(opcode) : "");
}

}  // namespace traceconv::nettrace
