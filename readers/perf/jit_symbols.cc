#include "readers/perf/jit_symbols.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "converter/base/text/text.h"
#include "converter/symbols/binaries.h"
#include "converter/symbols/names/dotnet_names.h"
#include "converter/symbols/names/perf_map.h"
#include "converter/symbols/names/r2rmap.h"
#include "readers/perf/loss_kinds.h"

namespace traceconv::perf {
namespace {

using Changes = PagedVector<RangeHistory::Change>;

bool times_compare(const symbols::JitDump& dump, const Recording& recording) {
  constexpr int32_t kClockMonotonic = 1;
  if (!recording.events.all_timed()) return false;
  const Attr& attr = recording.events.all().front().attr;
  if (!dump.times_are_tsc) return attr.has(kAttrUseClockId) && attr.clock_id == kClockMonotonic;
  return !attr.has(kAttrUseClockId) && recording.time_conversion && recording.time_conversion->shift < 64;
}

uint64_t time_of_ticks(uint64_t ticks, const TimeConversion& conversion) {
  return conversion.zero + static_cast<uint64_t>(__uint128_t{ticks} * conversion.multiplier >> conversion.shift);
}

// Without times, an address that held two functions gets neither name. Returns how many loads that drops.
size_t keep_unambiguous(Changes& loads) {
  std::stable_sort(loads.begin(), loads.end(),
                   [](const auto& a, const auto& b) { return a.addresses.from < b.addresses.from; });
  Changes kept;
  for (size_t first = 0, next = 0; first < loads.size(); first = next) {
    bool is_one_function = true;
    for (uint64_t end = loads[next++].addresses.to; next < loads.size() && loads[next].addresses.from < end; ++next) {
      end = std::max(end, loads[next].addresses.to);
      is_one_function = is_one_function && loads[next].region.symbol == loads[first].region.symbol;
    }
    for (size_t i = first; is_one_function && i < next; ++i) kept.push_back({0, loads[i].addresses, loads[i].region});
  }
  loads.swap(kept);
  return kept.size() - loads.size();
}

class JitSources {
 public:
  JitSources(const RangeHistory& code, TraceBuilder& trace)
      : code_(code), trace_(trace), catalog_(trace.catalog), charge_(trace.budget, "names of JIT code") {}

  // Only the methods get their names here. The symbolizer names the stubs, and counts the bad lines.
  void add_dotnet_perf_map() {
    const Module* jit = nullptr;
    bool is_dotnet = false;
    for (const RangeHistory::Change& change : code_.changes()) {
      const Module& module = module_of(change.region.mapping);
      if (module.kind == ModuleKind::kJit) jit = &module;
      is_dotnet = is_dotnet || module.path.starts_with("/memfd:doublemapper") || symbols::is_assembly_path(module.path);
    }
    const std::optional<File> map =
        is_dotnet && jit != nullptr ? symbols::open_perf_map(trace_.binaries.finder(), *jit) : std::nullopt;
    if (!map) return;
    symbols::for_each_map_line(*map, [this](const symbols::MapLine& line) {
      if (line.start + line.size <= line.start) return;
      const Region method = method_region(line.name);
      has_map_of_methods_ = has_map_of_methods_ || method.symbol != SymbolId::kNone;
      add({0, {line.start, line.start + line.size}, method}, kNever);
    });
  }

  void add_dump(const symbols::JitDump& dump, const Recording& recording) {
    const bool is_timed = times_compare(dump, recording);
    Changes loads;
    for (const symbols::JitLoad& load : dump.loads) {
      Region region = method_region(load.name);
      if (region.symbol == SymbolId::kNone) {
        // A block of stubs would hide what the map lists inside it.
        if (has_map_of_methods_) continue;
        region.symbol = catalog_.intern_symbol(load.name);
      }
      const Moment moment =
          is_timed && dump.times_are_tsc ? time_of_ticks(load.time, *recording.time_conversion) : load.time;
      loads.push_back({moment, {load.start, load.end}, region});
    }
    if (!is_timed) trace_.losses.add(kJitdumpClock, keep_unambiguous(loads));
    for (const RangeHistory::Change& load : loads) add(load, is_timed ? load.moment : kNever);
  }

  // For the assemblies of which the runtime listed no precompiled method.
  void add_r2rmaps() {
    std::map<ModuleId, std::vector<symbols::PrecompiledMethod>> maps;
    const size_t listed = changes_.size();
    for (const RangeHistory::Change& change : code_.changes()) {
      const Mapping& mapping = catalog_[change.region.mapping];
      const Module& module = catalog_[mapping.module];
      if (module.kind != ModuleKind::kUser || !symbols::is_assembly_path(module.path) ||
          precompiled_.contains(change.region.mapping))
        continue;
      const auto [map, is_new] = maps.try_emplace(mapping.module);
      if (is_new) map->second = symbols::load_r2rmap(trace_, trace_.binaries.finder(), module);
      if (!map->second.empty()) add_precompiled(change, map->second, listed);
    }
  }

  JitSymbols finish() {
    std::ranges::stable_sort(changes_, {}, &RangeHistory::Change::moment);
    return {RangeHistory(std::move(changes_)), {precompiled_.begin(), precompiled_.end()}};
  }

 private:
  const Module& module_of(MappingId mapping) const { return catalog_[catalog_[mapping].module]; }
  std::string_view name_of(Region region) const { return catalog_[catalog_[region.symbol].lines.front().function]; }

  Region region_in(std::string_view file_name, std::string_view name) {
    return {catalog_.intern(Mapping{catalog_.intern(Module{.path = std::string(file_name)})}),
            catalog_.intern_symbol(name)};
  }

  // Empty for anything but a .NET method.
  Region method_region(std::string_view listed) {
    const std::optional<symbols::DotnetMethod> method = symbols::parse_dotnet_method(listed);
    return method ? region_in(method->assembly + ".dll", method->name) : Region();
  }

  void add(const RangeHistory::Change& change, Moment mapped_at) {
    changes_.push_back(change);
    charge_.add(2 * sizeof(change));
    if (change.region.mapping == MappingId::kNone) return;
    const MappingId holder = code_.find(change.addresses.from, mapped_at).region.mapping;
    if (holder != MappingId::kNone && module_of(holder).kind == ModuleKind::kUser) precompiled_.insert(holder);
  }

  // A method that the runtime listed too, at any tier, takes the runtime's name if no overload could be meant.
  void add_precompiled(const RangeHistory::Change& mapped, const std::vector<symbols::PrecompiledMethod>& methods,
                       size_t listed) {
    struct Overloads {
      std::set<std::string_view> precompiled;
      std::map<std::string_view, Region> listed;
    };
    constexpr size_t kMaxOverloads = 64;
    std::map<std::string_view, Overloads> by_stem;
    for (const auto& method : methods) by_stem[symbols::without_arguments(method.name)].precompiled.insert(method.name);
    for (const RangeHistory::Change& change : std::span(changes_).first(listed)) {
      if (change.region.mapping == MappingId::kNone) continue;
      const auto found = by_stem.find(symbols::without_arguments(name_of(change.region)));
      if (found != by_stem.end()) found->second.listed.emplace(name_of(change.region), change.region);
    }
    const auto listed_as = [&](std::string_view name) -> std::optional<Region> {
      const Overloads& all = by_stem[symbols::without_arguments(name)];
      if (const auto same = all.listed.find(name); same != all.listed.end()) return same->second;
      if (all.listed.size() > kMaxOverloads || all.precompiled.size() > kMaxOverloads) return std::nullopt;
      const auto fits_name = [&](const auto& other) { return symbols::may_be_same_method(name, other.first); };
      if (std::ranges::count_if(all.listed, fits_name) != 1) return std::nullopt;
      const auto match = std::ranges::find_if(all.listed, fits_name);
      const auto fits_match = [&](std::string_view other) { return symbols::may_be_same_method(other, match->first); };
      if (std::ranges::count_if(all.precompiled, fits_match) != 1) return std::nullopt;
      return match->second;
    };

    const Mapping& mapping = catalog_[mapped.region.mapping];
    const std::string_view file_name = base_name(symbols::without_deleted_mark(catalog_[mapping.module].path));
    for (const symbols::PrecompiledMethod& method : methods) {
      const uint64_t into = method.file_offset - mapping.file_offset;
      if (into >= mapping.end - mapping.start) continue;
      const uint64_t start = mapping.start + into;
      const std::optional<Region> known = listed_as(method.name);
      add({mapped.moment,
           {start, start + std::min(method.size, mapping.end - start)},
           known ? *known : region_in(file_name, method.name)},
          mapped.moment);
    }
  }

  const RangeHistory& code_;
  TraceBuilder& trace_;
  Catalog& catalog_;
  MemoryCharge charge_;
  Changes changes_;
  std::set<MappingId> precompiled_;
  bool has_map_of_methods_ = false;
};

}  // namespace

bool JitSymbols::applies_to(MappingId mapping, const Catalog& catalog) const {
  return !functions.empty() &&
         (mapping == MappingId::kNone || catalog[catalog[mapping].module].kind == ModuleKind::kJit ||
          std::ranges::binary_search(precompiled, mapping));
}

JitSymbols jit_symbols_of(const RangeHistory& code, const symbols::JitDump* dump, const Recording& recording,
                          TraceBuilder& trace) {
  if (!trace.options.symbols.enabled) return {};
  JitSources sources(code, trace);
  sources.add_dotnet_perf_map();
  if (dump != nullptr) sources.add_dump(*dump, recording);
  sources.add_r2rmaps();
  return sources.finish();
}

}  // namespace traceconv::perf
