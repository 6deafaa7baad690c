#include "app/pipeline/merge_clocks.h"

#include <algorithm>

#include "app/pipeline/merge_parts.h"

namespace traceconv {
namespace {

constexpr LossKind kUnrelatedClocks{
    "merge.unrelated_clocks",
    "inputs may not line up, as their clocks are unrelated; record with `perf record -k mono`, or give --offset",
    Severity::kNote};
constexpr LossKind kClockTakenAsShared{"merge.clock_not_stated",
                                       "kept the times of inputs that overlap in time, although one does not name its "
                                       "clock; --offset INDEX=TIME shifts one",
                                       Severity::kNote};

// The wall-clock time at which `clock` read zero.
std::optional<int64_t> wall_time_of_zero(const TraceInfo& info, Clock clock) {
  const std::optional<int64_t> wall = info.offset_to(Clock::kRealtime);
  const std::optional<int64_t> other = info.offset_to(clock);
  if (!wall || !other) return std::nullopt;
  return saturating_sub(*wall, *other);
}

constexpr Clock kUptimeClocks[] = {Clock::kMonotonic, Clock::kBoottime, Clock::kMonotonicRaw};

// What to add to the times of `from` to get those of `to`.
std::optional<int64_t> offset_between(const TraceInfo& from, const TraceInfo& to) {
  const auto through = [&](Clock clock) -> std::optional<int64_t> {
    const std::optional<int64_t> up = from.offset_to(clock);
    const std::optional<int64_t> down = to.offset_to(clock);
    return up && down ? std::optional(saturating_sub(*up, *down)) : std::nullopt;
  };
  if (!are_different_boots(from, to)) {
    for (const Clock clock : kUptimeClocks) {
      if (const std::optional<int64_t> offset = through(clock)) return offset;
    }
  }
  return through(Clock::kRealtime);
}

// Relates what it can to the sources that are `related` already. One may be the link for another.
void relate_clocks(std::span<Source> sources, std::vector<bool>& related, size_t reference) {
  std::vector<size_t> links{reference};
  while (!links.empty()) {
    const Source& link = sources[links.back()];
    links.pop_back();
    for (size_t i = 0; i < sources.size(); ++i) {
      const std::optional<int64_t> offset = related[i] ? std::nullopt : offset_between(sources[i].info, link.info);
      if (!offset) continue;
      sources[i].offset_ns = saturating_add(*offset, link.offset_ns);
      related[i] = true;
      links.push_back(i);
    }
  }
}

void report_unrelated(const Source& source, const Source& reference, Losses& losses) {
  const bool one_is_silent = source.info.clocks.empty() != reference.info.clocks.empty();
  const Source& silent = source.info.clocks.empty() ? source : reference;
  const bool overlap = source.span.overlaps(reference.span);
  losses.add_named(one_is_silent && overlap && !silent.info.is_on_sched_clock ? kClockTakenAsShared : kUnrelatedClocks,
                   source.name);
}

// Slices and records do not change what a trace is, but another profiler's samples or switches do.
bool stays_dotnet_runtime(std::span<const Source> sources) {
  bool has_runtime = false;
  for (const Source& source : sources) {
    const TraceInfo& info = source.info;
    if (!info.is_dotnet_runtime && (info.has_main_samples || info.has_switches)) return false;
    has_runtime |= info.is_dotnet_runtime;
  }
  return has_runtime;
}

}  // namespace

bool are_different_boots(const TraceInfo& a, const TraceInfo& b) {
  constexpr int64_t kMaxWallClockDrift = 5'000'000'000;
  if (!a.hostname.empty() && !b.hostname.empty() && a.hostname != b.hostname) return true;
  for (const Clock clock : kUptimeClocks) {
    const std::optional<int64_t> a_zero = wall_time_of_zero(a, clock);
    const std::optional<int64_t> b_zero = wall_time_of_zero(b, clock);
    if (a_zero && b_zero)
      return saturating_sub(std::max(*a_zero, *b_zero), std::min(*a_zero, *b_zero)) > kMaxWallClockDrift;
  }
  return false;
}

TraceInfo merge_clocks(std::span<Source> sources, const std::map<size_t, int64_t>& user_offsets_ns, Losses& losses) {
  const auto has_times = [](const Source& source) { return !source.info.is_profile && !source.span.empty(); };
  const size_t first =
      static_cast<size_t>(std::find_if(sources.begin(), sources.end(), has_times) - sources.begin()) % sources.size();
  const Source& reference = sources[first];
  std::vector<bool> related(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) related[i] = i == first || !has_times(sources[i]);
  relate_clocks(sources, related, first);
  // The others may be related among themselves. The first of each such set keeps its times.
  std::vector<bool> is_adrift(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    if (related[i]) continue;
    is_adrift[i] = related[i] = true;
    relate_clocks(sources, related, i);
  }

  for (size_t i = 0; i < sources.size(); ++i) {
    Source& source = sources[i];
    if (source.info.is_profile && has_times(reference)) source.offset_ns = reference.span.first_ns;
    if (const auto user_offset = user_offsets_ns.find(i); user_offset != user_offsets_ns.end())
      source.offset_ns = saturating_add(source.offset_ns, user_offset->second);
  }
  find_parts(sources);

  TraceInfo merged = reference.info;
  for (size_t i = 0; i < sources.size(); ++i) {
    const Source& source = sources[i];
    if (is_adrift[i] && source.first_part == i && !user_offsets_ns.contains(i) && !user_offsets_ns.contains(first))
      report_unrelated(source, reference, losses);
    if (i == first) continue;
    merged.cpu_count = std::max(merged.cpu_count, source.info.cpu_count);
    merged.pointer_size = std::max(merged.pointer_size, source.info.pointer_size);
    if (source.first_part == i) merged.lost_events += source.info.lost_events;  // Each part has the total.
    merged.has_main_samples |= source.info.has_main_samples;
    merged.has_switches |= source.info.has_switches;
    for (const TypeId type : source.info.sample_types) merged.list_sample_type(type);
  }
  merged.is_dotnet_runtime = stays_dotnet_runtime(sources);
  for (TraceInfo::ClockOffset& clock : merged.clocks)
    clock.offset_ns = saturating_sub(clock.offset_ns, reference.offset_ns);
  return merged;
}

}  // namespace traceconv
