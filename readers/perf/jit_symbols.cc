#include "readers/perf/jit_symbols.h"

#include <algorithm>

#include "readers/perf/loss_kinds.h"

namespace traceconv::perf {
namespace {

using Changes = std::vector<RangeHistory::Change>;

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

}  // namespace

RangeHistory jit_history(const symbols::JitDump& dump, const Recording& recording, const Workspace& workspace) {
  const bool is_timed = times_compare(dump, recording);
  Changes loads;
  for (const symbols::JitLoad& load : dump.loads) {
    const Moment moment =
        is_timed && dump.times_are_tsc ? time_of_ticks(load.time, *recording.time_conversion) : load.time;
    loads.push_back({moment, {load.start, load.end}, {.symbol = workspace.catalog.intern_symbol(load.name)}});
  }
  if (is_timed) {
    std::stable_sort(loads.begin(), loads.end(), [](const auto& a, const auto& b) { return a.moment < b.moment; });
  } else {
    workspace.losses.add(kJitdumpClock, keep_unambiguous(loads));
  }
  return RangeHistory(std::move(loads));
}

}  // namespace traceconv::perf
