#include "writers/nettrace/system_events.h"

#include <initializer_list>

namespace traceconv::nettrace_writer {
namespace {

using wire::OptionTag;
using wire::SystemEvent;
using wire::TypeCode;

// A field's name. Those that start with '$' are text, and the others unsigned varints.
using SystemFields = std::initializer_list<std::string_view>;

// TraceEvent reads the fields that it knows, and ignores those after them.
uint32_t declare_system(MetadataTable& table, SystemEvent id, const char* name, SystemFields fields) {
  Metadata metadata{std::string(wire::kSystemProvider), static_cast<uint32_t>(id), name};
  for (const std::string_view field : fields) {
    field.starts_with('$') ? metadata.fields.add_utf8(field.substr(1)) : metadata.fields.add(field, TypeCode::kVarUint);
  }
  return table.add(metadata);
}

uint32_t declare_process(MetadataTable& table, SystemEvent id, const char* name) {
  return declare_system(table, id, name,
                        {"NamespaceId", "$Name", "$NamespaceName", "ParentId", "$CommandLine", "$RecordedName"});
}

uint32_t declare_bookkeeping(MetadataTable& table, Metadata& metadata) {
  metadata.add_note(wire::kRoleKey, wire::names_of(wire::Role::kBookkeeping).note);
  return table.add(metadata);
}

// PerfView shows no name from the thread table, but it does show that of the Windows kernel's event.
uint32_t declare_thread_name(MetadataTable& table) {
  // 3d6fa8d1-fe05-11d0-9dda-00c04fd7ba7c
  constexpr std::array<uint64_t, 2> kThreadTask = {0x11d0fe053d6fa8d1, 0x7cbad74fc000da9d};
  Metadata metadata{"Thread", 72, "SetName"};
  metadata.fields.add("ProcessID", TypeCode::kInt32);
  metadata.fields.add("ThreadID", TypeCode::kInt32);
  metadata.fields.add("ThreadName", TypeCode::kUtf16String);
  metadata.add_option(OptionTag::kProviderGuid, kThreadTask);
  metadata.add_option(OptionTag::kVersion, uint8_t{2});
  return declare_bookkeeping(table, metadata);
}

uint32_t declare_thread_reuse(MetadataTable& table) {
  Metadata metadata{"traceconv.Bookkeeping", 1, "ThreadReuse"};
  return declare_bookkeeping(table, metadata);
}

// TraceEvent knows the fields of the runtime's events.
uint32_t declare_rundown(MetadataTable& table, wire::RundownEvent id) {
  Metadata metadata{std::string(wire::kRundownProvider), static_cast<uint32_t>(id)};
  metadata.add_option(OptionTag::kVersion, uint8_t{1});
  return table.add(metadata);
}

}  // namespace

SystemEvents::SystemEvents(MetadataTable& table, bool in_runtime_form)
    : is_runtime_form(in_runtime_form), thread_name(declare_thread_name(table)) {
  if (is_runtime_form) {
    method = declare_rundown(table, wire::RundownEvent::kMethod);
    module = declare_rundown(table, wire::RundownEvent::kModule);
    return;
  }
  existing_process = declare_process(table, SystemEvent::kExistingProcess, "ExistingProcess");
  process_create = declare_process(table, SystemEvent::kProcessCreate, "ProcessCreate");
  process_exit = declare_system(table, SystemEvent::kProcessExit, "ProcessExit", {});
  mapping = declare_system(table, SystemEvent::kMapping, "ProcessMapping",
                           {"Id", "StartAddress", "EndAddress", "FileOffset", "$FileName", "MetadataId", "ModuleKind",
                            "Addressing", "MovedBy"});
  symbol = declare_system(table, SystemEvent::kSymbol, "ProcessSymbol",
                          {"Id", "MappingId", "StartAddress", "EndAddress", "$Name"});
  mapping_metadata = declare_system(table, SystemEvent::kMappingMetadata, "ProcessMappingMetadata",
                                    {"Id", "$SymbolMetadata", "$VersionMetadata"});
  thread_reuse = declare_thread_reuse(table);
}

}  // namespace traceconv::nettrace_writer
