#include "readers/ctf/function_names.h"

#include <fmt/format.h>

#include <iterator>
#include <map>

#include "converter/symbols/symbolizer.h"

namespace traceconv::ctf {
namespace {

// Where an exec has put several things at one address, nothing says which is meant.
template <typename T>
const T* only_one_at(const std::set<std::pair<ProcessAddress, T>>& entries, ProcessAddress at) {
  const auto first = entries.lower_bound({at, T()});
  if (first == entries.end() || first->first != at) return nullptr;
  const auto second = std::next(first);
  return second != entries.end() && second->first == at ? nullptr : &first->second;
}

struct LoadedBinary {
  const Facts::Binary* binary = nullptr;
  MappingId mapping = MappingId::kNone;
};

}  // namespace

// A slice has its name as text, so these frames cannot wait for the others. They get a catalog of their own.
FunctionNames name_functions(const Facts& facts, const std::string& recording, TraceBuilder& trace) {
  FunctionNames names;
  if (facts.functions.empty()) return names;
  Catalog catalog(trace.budget);
  std::map<ProcessAddress, LoadedBinary> loaded;
  for (const auto& entry : facts.binaries) loaded[entry.first].binary = only_one_at(facts.binaries, entry.first);

  const auto add_mapping = [&](ProcessAddress base, const Facts::Binary& binary) {
    Module module{.path = binary.path, .kind = ModuleKind::kUser, .look_up = true, .recording = recording};
    if (const std::string* build_id = only_one_at(facts.build_ids, base)) module.build_id = *build_id;
    trace.binaries.describe(module);
    const uint64_t start = module.text_address + (binary.is_relocated ? base.address : 0);
    return catalog.intern(Mapping{catalog.intern(module), start, base.address + binary.size, module.text_offset});
  };
  std::vector<std::pair<ProcessAddress, FrameId>> frames;
  FrameCounts counts;
  for (const ProcessAddress& function : facts.functions) {
    names[function] = fmt::format("{:#x}", function.address);
    const auto after = loaded.upper_bound(function);
    if (after == loaded.begin()) continue;
    auto& [base, place] = *std::prev(after);
    const uint64_t offset = function.address - base.address;
    if (base.pid != function.pid || place.binary == nullptr || offset >= place.binary->size) continue;
    names[function] = fmt::format("{}+{:#x}", base_name(place.binary->path), offset);
    if (place.mapping == MappingId::kNone) place.mapping = add_mapping(base, *place.binary);
    counts.add(frames.emplace_back(function, catalog.intern_frame(place.mapping, function.address, false)).second);
  }
  symbols::symbolize({trace.options, catalog, trace.losses, trace.pool, trace.budget}, trace.binaries, false, counts);
  for (const auto& [function, frame] : frames) {
    const std::span<const Line> lines = catalog[catalog[frame].symbol()].lines;
    if (!lines.empty()) names[function] = catalog[lines.back().function];
  }
  return names;
}

}  // namespace traceconv::ctf
