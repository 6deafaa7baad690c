#include "converter/symbols/names/r2rmap.h"

#include <fmt/format.h>

#include "converter/base/text/text.h"
#include "converter/symbols/elf/pe_file.h"
#include "converter/symbols/names/dotnet_names.h"
#include "converter/symbols/names/naming.h"
#include "converter/symbols/names/perf_map.h"

namespace traceconv::symbols {
namespace {

struct R2rMap {
  std::string signature;  // In lower-case hexadecimal.
  std::vector<PrecompiledMethod> methods;
  uint64_t bad_lines = 0;
};

R2rMap read_r2rmap(const File& file, const PeFile& assembly, MemoryBudget& budget) {
  constexpr uint64_t kSignatureLine = 0xFFFFFFFF;
  R2rMap map;
  MemoryCharge charge(budget, "methods in an r2rmap");
  map.bad_lines = for_each_map_line(file, [&](const MapLine& line) {
    if (line.start == kSignatureLine) map.signature = to_lower(line.name);
    // The other lines of the header lie in no section.
    const std::optional<uint64_t> offset = assembly.file_offset(line.start);
    if (!offset || line.size == 0) return;
    charge.add(static_cast<int64_t>(2 * sizeof(PrecompiledMethod) + line.name.size()));
    map.methods.push_back({*offset, line.size, parse_precompiled_method(line.name)});
  });
  return map;
}

}  // namespace

bool is_assembly_path(std::string_view path) {
  path = without_deleted_mark(path);
  return path.ends_with(".dll") || path.ends_with(".exe");
}

std::vector<PrecompiledMethod> load_r2rmap(const Workspace& workspace, Finder& finder, const Module& assembly) {
  const std::string_view recorded = without_deleted_mark(assembly.path);
  const std::string map_path = fmt::format("{}.ni.r2rmap", recorded.substr(0, recorded.rfind('.')));
  std::string refusal;
  for (const std::string& path : finder.side_file_paths(map_path, assembly.recording)) {
    const std::optional<File> file = finder.open_file(path);
    if (!file) continue;
    Refusal changed;
    const std::optional<File> binary = finder.open_at_recorded_path(assembly, changed);
    if (!binary) {
      refusal = changed ? changed.cause : fmt::format("{}: {} is missing, so it cannot be checked", path, recorded);
      break;
    }
    try {
      const PeFile headers(*binary);
      R2rMap map = read_r2rmap(*file, headers, workspace.budget);
      if (!map.signature.empty() && map.signature == to_hex(headers.r2rmap_signature)) {
        workspace.losses.add_named(kBadMapLine, path, map.bad_lines);
        return std::move(map.methods);
      }
      if (refusal.empty()) refusal = fmt::format("{}: its signature is not that of {}", path, binary->name());
    } catch (const InputError& error) {
      workspace.losses.add_named(kDamagedFile, error.what());
      return {};
    }
  }
  if (!refusal.empty()) workspace.losses.add_named(kMismatchedFile, refusal);
  return {};
}

}  // namespace traceconv::symbols
