#include "readers/nettrace/system_events.h"

#include <charconv>

#include "converter/base/os/file.h"
#include "converter/base/text/from_hex.h"
#include "converter/base/text/text.h"
#include "converter/symbols/names/dotnet_names.h"

namespace traceconv::nettrace {
namespace {

constexpr int64_t kMappingCost = 192;
constexpr int64_t kSymbolCost = 64;

std::string_view read_short_text(ByteCursor& in, const char* what) { return in.bytes(in.read<uint16_t>(what), what); }

// The text of a member of a flat JSON object. Metadata is optional, so whatever is unusual counts as absent.
std::string_view json_member(std::string_view json, const std::string& key) {
  const size_t at = json.find('"' + key + '"');
  const size_t open = at == std::string_view::npos ? at : json.find('"', at + key.size() + 2);
  if (open == std::string_view::npos) return {};
  return json.substr(open + 1, json.find('"', open + 1) - open - 1);
}

uint64_t hex_number(std::string_view text) {
  if (text.starts_with("0x")) text.remove_prefix(2);
  uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, 16);
  return number;
}

std::string with_slashes(std::string_view name) {
  std::string restored;
  for (size_t at = 0; (at = name.find(wire::kSlashStandIn)) != std::string_view::npos;) {
    restored.append(name.substr(0, at)).push_back('/');
    name.remove_prefix(at + wire::kSlashStandIn.size());
  }
  return restored.append(name);
}

}  // namespace

void SystemEvents::add(wire::SystemEvent event, int64_t pid, int64_t time_ns, ByteCursor payload) {
  switch (event) {
    case wire::SystemEvent::kExistingProcess:
    case wire::SystemEvent::kProcessCreate:
      return add_process(event == wire::SystemEvent::kProcessCreate, pid, time_ns, payload);
    case wire::SystemEvent::kProcessExit:
      survey_.programs[survey_.current_program(pid)].process.end_ns = time_ns;
      return;
    case wire::SystemEvent::kMapping:
      return add_mapping(survey_.current_program(pid), time_ns, payload);
    case wire::SystemEvent::kSymbol:
      return add_symbol(payload);
    case wire::SystemEvent::kMappingMetadata:
      return add_mapping_metadata(payload);
  }
}

void SystemEvents::add_process(bool is_created, int64_t pid, int64_t time_ns, ByteCursor in) {
  uint32_t index = survey_.current_program(pid);
  if (is_created && survey_.programs[index].is_announced) index = survey_.add_program(pid, in.place().offset);
  Program& program = survey_.programs[index];
  Process& process = program.process;
  program.is_announced = true;
  if (is_created) process.start_ns = time_ns;
  const auto namespace_pid = static_cast<int64_t>(in.varint("namespace id"));
  if (namespace_pid != pid && namespace_pid != 0) process.namespace_pid = namespace_pid;
  process.name = with_slashes(repair_utf8(read_short_text(in, "process name")));
  if (is_ours_) {
    read_short_text(in, "namespace name");
    program.parent_pid = static_cast<int64_t>(in.varint("parent id"));
    process.command_line = repair_utf8(read_short_text(in, "command line"));
    if (!in.empty()) process.name = repair_utf8(read_short_text(in, "recorded name"));
  }
  survey_.charge.add(static_cast<int64_t>(process.name.size() + process.command_line.size()));
}

void SystemEvents::add_mapping(uint32_t index, int64_t time_ns, ByteCursor in) {
  const uint64_t id = in.varint("mapping id");
  const uint64_t start = in.varint("start address");
  const uint64_t end = in.varint("end address");
  const uint64_t file_offset = in.varint("file offset");
  const std::string_view path = read_short_text(in, "file name");
  const auto metadata = metadata_.find(in.varint("metadata id"));
  Module module = metadata == metadata_.end() ? Module() : metadata->second;
  module.path = path;
  auto addressing = wire::Addressing::kReal;
  uint64_t moved_by = 0;
  if (is_ours_) {
    module.kind =
        static_cast<ModuleKind>(std::min(in.varint("module kind"), static_cast<uint64_t>(ModuleKind::kOther)));
    addressing = static_cast<wire::Addressing>(in.varint("addressing"));
    moved_by = in.varint("shift");
  } else if (!module.build_id.empty() && path.starts_with('/')) {
    module.kind = ModuleKind::kUser;
    module.look_up = survey_.looks_up_names = true;
  }
  holders_.emplace(id, index);
  survey_.charge.add(kMappingCost);
  if (end <= start) return;

  Program& program = survey_.programs[index];
  if (const std::string_view file = base_name(path); file.ends_with(".dll") && !is_ours_) {
    if (program.assembly_paths.emplace(file, path).second) survey_.charge.add(kMappingCost);
  }
  Program::Region region{MappingId::kNone, addressing != wire::Addressing::kReal, moved_by};
  if (!region.is_invented) {
    region.mapping = catalog_.intern(Mapping{catalog_.intern(module), start - moved_by, end - moved_by, file_offset});
    program.process.mappings.push_back({time_ns, region.mapping});
  } else if (addressing == wire::Addressing::kInvented) {
    region.mapping = catalog_.intern(Mapping{catalog_.intern(module)});
  }
  program.regions.add({start, end - 1, region, time_ns});
}

void SystemEvents::add_symbol(ByteCursor in) {
  in.varint("symbol id");
  const uint64_t mapping_id = in.varint("mapping id");
  const uint64_t start = in.varint("start address");
  const uint64_t last = in.varint("end address");
  std::string_view name = read_short_text(in, "symbol name");
  if (is_ours_ && name.ends_with("] ")) name.remove_suffix(1);
  // A kernel that hides its addresses gives symbols that cover everything.
  if (last < start || last - start > static_cast<uint64_t>(kInt64Max)) return;
  const std::optional<symbols::DotnetMethod> method = symbols::parse_dotnet_method(name);
  const Program::Label label{catalog_.intern(method ? method->name : name),
                             method ? catalog_.intern(method->assembly + ".dll") : StringId::kNone};
  for (auto at = holders_.lower_bound({mapping_id, 0}); at != holders_.end() && at->first == mapping_id; ++at) {
    survey_.programs[at->second].symbols.add({start, last, label});
    survey_.charge.add(kSymbolCost);
  }
}

void SystemEvents::add_mapping_metadata(ByteCursor in) {
  const uint64_t id = in.varint("metadata id");
  const std::string_view json = read_short_text(in, "symbol metadata");
  Module module;
  if (const std::string_view type = json_member(json, "type"); !type.empty() && type != "ELF")
    module.symbol_metadata = repair_utf8(json);
  module.build_id = from_hex(json_member(json, "build_id")).value_or("");
  module.debug_link = json_member(json, "debug_link");
  module.text_address = hex_number(json_member(json, "p_vaddr"));
  module.text_offset = hex_number(json_member(json, "p_offset"));
  survey_.charge.add(static_cast<int64_t>(sizeof(Module) + json.size()));
  metadata_[id] = std::move(module);
}

}  // namespace traceconv::nettrace
