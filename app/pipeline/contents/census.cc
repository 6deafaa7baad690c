#include "app/pipeline/contents/census.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "converter/analysis/slices/slice_table.h"

namespace traceconv {
namespace {

Counted most_frequent_first(const std::map<std::string_view, uint64_t>& counts) {
  Counted counted(counts.begin(), counts.end());
  std::stable_sort(counted.begin(), counted.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
  return counted;
}

}  // namespace

std::vector<std::string_view> categories_of(const RecordType& type) {
  std::vector<std::string_view> categories;
  for (std::string_view rest = type.category.empty() ? type.provider : type.category; !rest.empty();) {
    const size_t comma = std::min(rest.find(','), rest.size());
    if (const std::string_view one = trim(rest.substr(0, comma)); !one.empty()) categories.push_back(one);
    rest.remove_prefix(std::min(comma + 1, rest.size()));
  }
  return categories;
}

void Census::add(const Event& event) {
  first_ns_ = std::min(first_ns_, event.time_ns);
  last_ns_ = std::max(last_ns_, event.kind == Kind::kComplete ? event.end_ns() : event.time_ns);
  const bool starts_slice = event.kind == Kind::kComplete || begins_slice(event.kind);
  if (starts_slice) slice_names_.add(event_name(catalog_, event));
  if (event.has(Event::kDerived) && !starts_slice) return;
  ++by_type_[event.type];
  ++by_track_[event.track];
}

void Census::add_tracks(Contents& contents) const {
  using Number = std::optional<int64_t>;
  std::map<std::pair<int64_t, std::string_view>, uint64_t> processes;
  std::map<std::tuple<Number, Number, std::string_view>, uint64_t> threads;
  for (uint32_t i = 1; i < by_track_.size(); ++i) {
    const uint64_t count = *by_track_.find(TrackId{i});
    if (count == 0) continue;
    const Track& track = catalog_[TrackId{i}];
    const Process& process = catalog_[track.process];
    const Number pid = track.process != ProcessId::kNone ? Number(process.pid) : std::nullopt;
    if (pid) processes[{*pid, process.name}] += count;
    if (track.kind == TrackKind::kThread || track.kind == TrackKind::kLane)
      threads[{pid, track.tid, track.name}] += count;
  }
  for (const auto& [key, count] : processes) contents.processes.push_back({key.first, std::string(key.second), count});
  for (const auto& [key, count] : threads)
    contents.threads.push_back({std::get<0>(key), std::get<1>(key), std::string(std::get<2>(key)), count});
  const auto busier = [](const auto& a, const auto& b) { return a.events > b.events; };
  std::stable_sort(contents.processes.begin(), contents.processes.end(), busier);
  std::stable_sort(contents.threads.begin(), contents.threads.end(), busier);
}

Contents Census::contents() const {
  constexpr size_t kSliceNamesListed = 100;
  Contents contents;
  if (first_ns_ <= last_ns_) {
    contents.start_ns = first_ns_;
    contents.end_ns = last_ns_;
  }
  std::map<std::string_view, uint64_t> types;
  std::map<std::string_view, uint64_t> categories;
  for (uint32_t i = 1; i < by_type_.size(); ++i) {
    const uint64_t count = *by_type_.find(TypeId{i});
    if (count == 0) continue;
    const RecordType& type = catalog_[TypeId{i}];
    contents.events += count;
    types[type.counted_name()] += count;
    for (const std::string_view category : categories_of(type)) categories[category] += count;
  }
  contents.types = most_frequent_first(types);
  contents.categories = most_frequent_first(categories);
  contents.slice_names = slice_names_.commonest(kSliceNamesListed);
  contents.slice_counts_are_exact = slice_names_.is_exact();
  add_tracks(contents);
  return contents;
}

}  // namespace traceconv
