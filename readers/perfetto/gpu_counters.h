// The counters that a GPU's driver samples.
#pragma once

#include "readers/perfetto/tracks.h"

namespace traceconv::perfetto {

class GpuCounters {
 public:
  GpuCounters(Context& context, Tracks& tracks)
      : context_(context), tracks_(tracks), charge_(context.trace.budget, "GPU counters") {}

  void read(std::string_view gpu_counters, int64_t time_ns, Sequence& sequence);
  void finish();

 private:
  struct Counter {
    TrackId track = TrackId::kNone;
    bool looks_ahead = false;  // Otherwise a value is that of the time since the sample before.
  };

  // Counter ids are of a scope: 0, or one for each interned description.
  void describe(std::string_view description, uint32_t scope, int32_t gpu);
  Counter& counter(uint32_t scope, uint64_t id);
  TrackId track_of(std::string name, std::string_view unit, int32_t gpu);
  void add(const Counter& counter, const Message& sample, int64_t time_ns);

  Context& context_;
  Tracks& tracks_;
  TypeId type_ = TypeId::kNone;
  uint32_t scopes_ = 0;
  NumberMap<Counter> counters_;
  std::map<TrackId, int64_t> last_times_ns_;
  MemoryCharge charge_;
};

}  // namespace traceconv::perfetto
