#pragma once

#include <map>

#include "converter/ir/reader.h"

namespace traceconv::nettrace {

// Derives a counter from each `EventCounters` record, which a provider writes at every EventCounterIntervalSec.
class EventCounters {
 public:
  explicit EventCounters(TraceBuilder& trace) : trace_(trace), charge_(trace.budget, "counters") {}

  void add(const Event& record, std::string_view fields);

 private:
  TrackId track_of(ProcessId process, std::string_view provider, std::string_view name, std::string_view unit);

  TraceBuilder& trace_;
  MemoryCharge charge_;
  Buffer args_;
  IdMap<TypeId, TypeId> counter_types_;
  // By process and name, then by provider.
  std::map<std::pair<ProcessId, std::string>, std::map<std::string, TrackId>> tracks_;
};

}  // namespace traceconv::nettrace
