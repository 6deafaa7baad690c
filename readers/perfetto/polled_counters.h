// What the recorder reads from /proc at intervals: the system's and each process's memory, and CPU times.
#pragma once

#include "readers/perfetto/tracks.h"

namespace traceconv::perfetto {

class PolledCounters {
 public:
  PolledCounters(Context& context, Tracks& tracks) : context_(context), tracks_(tracks) {}

  void read_system(std::string_view sys_stats, int64_t time_ns);
  void read_processes(std::string_view process_stats, int64_t time_ns);

 private:
  void start(const char* source_name, int64_t time_ns);
  void read_system_field(const WireField& field, uint32_t& next_cpu);
  void add(const NamedTrack& track, int64_t value);

  Context& context_;
  Tracks& tracks_;
  Event row_;
};

}  // namespace traceconv::perfetto
