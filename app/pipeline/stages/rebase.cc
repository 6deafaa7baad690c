#include "app/pipeline/stages/rebase.h"

namespace traceconv {

void shift_processes(Catalog& catalog, uint32_t first, uint32_t limit, int64_t offset_ns) {
  for (uint32_t i = first; i < limit; ++i) {
    Process& process = catalog.edit(ProcessId{i});
    if (process.start_ns) process.start_ns = saturating_add(*process.start_ns, offset_ns);
    if (process.end_ns) process.end_ns = saturating_add(*process.end_ns, offset_ns);
    for (MappingChange& change : process.mappings) change.time_ns = saturating_add(change.time_ns, offset_ns);
  }
}

void Rebase::filter(std::span<const Event> events, Chunk& out) {
  if (!origin_ns_) {
    origin_ns_ = events.front().time_ns;
    shift_processes(catalog_, 1, catalog_.process_limit(), saturating_sub(0, *origin_ns_));
    for (TraceInfo::ClockOffset& clock : catalog_.info.clocks)
      clock.offset_ns = saturating_add(clock.offset_ns, *origin_ns_);
  }
  for (const Event& event : events) out.events.emplace_back(event).time_ns = saturating_sub(event.time_ns, *origin_ns_);
}

}  // namespace traceconv
