#include "app/pipeline/merge_names.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "app/pipeline/stages/merge_processes.h"
#include "converter/analysis/names.h"
#include "converter/base/text/text.h"
#include "converter/ir/attribute_edits.h"
#include "converter/ir/conventions.h"

namespace traceconv {
namespace {

// For each source, the first one of its run. Parts are of one run, and so are the inputs of one machine that share a
// process, or that are different tools' views.
std::vector<uint32_t> runs_of(std::span<const Source> sources, const IdMap<ProcessId, ProcessId>& joined) {
  std::vector<uint32_t> runs;
  std::vector<uint32_t> run_of_process{0};
  for (const Source& source : sources) {
    uint32_t run = source.first_part < runs.size() ? runs[source.first_part] : source.first_part;
    for (uint32_t other = 0; other < run; ++other) {
      if (sources[other].machine == source.machine && sources[other].format != source.format) run = runs[other];
    }
    for (auto i = static_cast<uint32_t>(run_of_process.size()); i < source.process_limit; ++i) {
      if (const uint32_t known = index_of(*joined.find(ProcessId{i})); known != i)
        run = std::min(run, run_of_process[known]);
    }
    runs.push_back(run);
    run_of_process.resize(source.process_limit, run);
  }
  return runs;
}

// As many folders as it takes to tell the input from the others. Every path starts with a slash.
std::string_view shortest_name(std::string_view path, const std::vector<std::string>& paths) {
  size_t start = path.size();
  const auto is_alike = [&](const std::string& other) { return other != path && other.ends_with(path.substr(start)); };
  do {
    start = path.rfind('/', start - 1);
  } while (start != 0 && std::ranges::any_of(paths, is_alike));
  return path.substr(start + 1);
}

// By source. What would still be the same for two runs is followed by the input's number.
std::vector<std::string> origins_of(std::span<const Source> sources, const std::vector<uint32_t>& runs) {
  const auto rank_of = [&](size_t i) { return find_property(sources[i].info.attributes, kRank); };
  std::map<int64_t, int> ranks;
  std::vector<std::string> paths;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (runs[i] != i) continue;
    paths.push_back("/" + sources[i].name);
    if (const std::optional<Value> rank = rank_of(i)) ++ranks[rank->as_int()];
  }
  std::vector<std::string> origins(sources.size());
  std::set<std::string> taken;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (runs[i] != i) continue;
    const std::string file = repair_utf8(shortest_name("/" + sources[i].name, paths));
    const std::optional<Value> rank = rank_of(i);
    origins[i] =
        !rank ? file : "rank " + std::to_string(rank->as_int()) + (ranks[rank->as_int()] > 1 ? ", " + file : "");
    if (!taken.insert(origins[i]).second) origins[i] += ", input " + std::to_string(i);
  }
  return origins;
}

std::optional<int64_t> sort_index_of(const Process& process) {
  const std::optional<Value> index = find_property(process.attributes, kSortIndex);
  return index ? std::optional(index->as_int()) : std::nullopt;
}

// The processes get the indexes that they have among them, dealt in their order and made distinct.
void sort_in_order(Catalog& catalog, const std::vector<ProcessId>& processes) {
  std::vector<int64_t> indexes;
  indexes.reserve(processes.size());
  for (const ProcessId id : processes) indexes.push_back(sort_index_of(catalog[id]).value_or(1));
  std::ranges::sort(indexes);
  for (size_t i = 0; i < processes.size(); ++i) {
    if (i != 0) indexes[i] = std::max(indexes[i], saturating_add(indexes[i - 1], 1));
    set_property(catalog.edit(processes[i]).attributes, kSortIndex, indexes[i]);
  }
}

struct InVersionOrder {
  bool operator()(const std::string& a, const std::string& b) const { return ::strverscmp(a.c_str(), b.c_str()) < 0; }
};
using ByOrigin = std::map<std::string, std::vector<ProcessId>, InVersionOrder>;

// Each run may have several of the name, such as a worker and its GPU. The first of each are sorted, then the second.
void tell_apart(Catalog& catalog, ByOrigin& namesakes) {
  std::vector<std::vector<ProcessId>> by_place;
  for (auto& [origin, processes] : namesakes) {
    std::ranges::stable_sort(processes, {}, [&](ProcessId id) { return sort_index_of(catalog[id]).value_or(0); });
    by_place.resize(std::max(by_place.size(), processes.size()));
    for (size_t place = 0; place < processes.size(); ++place) {
      std::string& attributes = catalog.edit(processes[place]).attributes;
      const std::optional<Value> earlier = find_property(attributes, kProcessOrigin);
      set_property(attributes, kProcessOrigin, earlier ? origin + ", " + repair_utf8(earlier->bytes) : origin);
      by_place[place].push_back(processes[place]);
    }
  }
  for (const std::vector<ProcessId>& processes : by_place) sort_in_order(catalog, processes);
}

}  // namespace

void tell_namesakes_apart(Catalog& catalog, std::span<const Source> sources,
                          const IdMap<ProcessId, ProcessId>& joined) {
  IdMap<ProcessId, uint8_t> is_shown;
  for (uint32_t i = 1; i < catalog.track_limit(); ++i)
    is_shown[catalog[TrackId{i}].process] |= !catalog[TrackId{i}].is_idle;

  const std::vector<uint32_t> runs = runs_of(sources, joined);
  const std::vector<std::string> origins = origins_of(sources, runs);
  std::map<std::string, ByOrigin> by_name;
  for (uint32_t i = 1, source = 0; i < catalog.process_limit(); ++i) {
    while (i >= sources[source].process_limit) ++source;
    if (is_shown[ProcessId{i}] == 0) continue;
    const Process& process = catalog[ProcessId{i}];
    const std::string title = process_title(process);
    by_name[title.empty() ? "pid " + std::to_string(recorded_pid(process)) : title][origins[runs[source]]].push_back(
        ProcessId{i});
  }
  for (auto& [name, namesakes] : by_name) {
    if (namesakes.size() > 1) tell_apart(catalog, namesakes);
  }
}

}  // namespace traceconv
