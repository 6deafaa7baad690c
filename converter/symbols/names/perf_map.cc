#include "converter/symbols/names/perf_map.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "converter/base/block_store.h"
#include "converter/base/text/text.h"
#include "converter/symbols/line_reader.h"
#include "converter/symbols/names/dotnet_names.h"
#include "converter/symbols/names/naming.h"
#include "converter/symbols/this_machine.h"

namespace traceconv::symbols {
namespace {

// A line that covers requests. Its name waits in a store, as many such lines are overwritten by later ones.
struct MapHit {
  size_t first = 0;
  size_t last = 0;  // Exclusive.
  size_t name = 0;
};

std::vector<MapHit> find_hits(const Naming& naming, const File& map, BlockStore& names) {
  std::vector<uint64_t> addresses;
  addresses.reserve(naming.requests.size());
  for (const Request& request : naming.requests) addresses.push_back(request.address);
  std::vector<MapHit> hits;
  MemoryCharge charge(naming.workspace.budget, "lines of a perf map");
  const uint64_t bad_lines = for_each_map_line(map, [&](const MapLine& line) {
    const auto first = std::lower_bound(addresses.begin(), addresses.end(), line.start);
    const auto inside = [&](uint64_t address) { return address - line.start < line.size; };
    if (first == addresses.end() || !inside(*first)) return;
    const auto last = std::partition_point(first, addresses.end(), inside);
    hits.push_back(
        {static_cast<size_t>(first - addresses.begin()), static_cast<size_t>(last - addresses.begin()), names.size()});
    names.add(line.name);
    charge.set(2 * hits.capacity() * sizeof(MapHit));  // The store has a list too.
  });
  naming.workspace.losses.add_named(kBadMapLine, map.name(), bad_lines);
  return hits;
}

}  // namespace

// A process in a container knows only its inner pid. Many have the same one, so the outer pid is tried first.
std::optional<File> open_perf_map(Finder& finder, const Module& module) {
  const SymbolOptions& options = finder.options();
  const bool is_of_this_host = finder.is_of_this_host(module.recording);
  for (const int64_t pid : {module.pid, module.namespace_pid}) {
    if (pid <= 0) continue;
    for (const std::string& path : finder.side_file_paths(fmt::format("/tmp/perf-{}.map", pid), module.recording)) {
      if (std::optional<File> file = finder.open_file(path)) return file;
    }
  }
  return options.symfs.empty() && is_of_this_host ? File::open_regular(perf_map_in_container(module.pid))
                                                  : std::nullopt;
}

uint64_t for_each_map_line(const File& map, const std::function<void(const MapLine&)>& visit) {
  uint64_t bad_lines = 0;
  for_each_line(map, [&](std::string_view line, uint64_t /*offset*/) {
    std::string_view rest = trim(line);
    if (rest.empty()) return true;
    const std::optional<uint64_t> start = take_hex_field(rest);
    const std::optional<uint64_t> size = start ? take_hex_field(rest) : std::nullopt;
    if (!start || !size || rest.find('\r') != std::string_view::npos) {
      ++bad_lines;
    } else {
      visit({*start, *size, rest});
    }
    return true;
  });
  return bad_lines;
}

void name_jit_code(Naming& naming) {
  if (const std::optional<File> map = open_perf_map(naming.finder, naming.module)) name_from_map(naming, *map);
}

void name_from_map(Naming& naming, const File& map) {
  sort_by_address(naming.requests);
  BlockStore names(naming.workspace.options.temp_dir);
  const std::vector<MapHit> hits = find_hits(naming, map, names);

  // Leads from each request towards the next that has no name yet, so that none is visited twice.
  std::vector<size_t> onward(naming.requests.size() + 1);
  std::iota(onward.begin(), onward.end(), 0);
  const auto next_unnamed = [&onward](size_t at) {
    while (onward[at] != at) at = onward[at] = onward[onward[at]];
    return at;
  };
  Buffer scratch;
  for (auto hit = hits.rbegin(); hit != hits.rend(); ++hit) {
    size_t at = next_unnamed(hit->first);
    if (at >= hit->last) continue;
    std::string name(names.get(hit->name, scratch));
    if (name.empty()) continue;
    if (std::optional<DotnetMethod> method = parse_dotnet_method(name)) name = std::move(method->name);
    const SymbolId symbol = naming.workspace.catalog.intern_symbol(name);
    for (; at < hit->last; at = next_unnamed(at)) {
      naming.requests[at].symbol = symbol;
      onward[at] = at + 1;
    }
  }
}

}  // namespace traceconv::symbols
