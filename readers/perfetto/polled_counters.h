// What the recorder reads from /proc at intervals: the system's and each process's memory, CPU times, disks
// and more.
#pragma once

#include <array>

#include "readers/perfetto/tracks.h"

namespace traceconv::perfetto {

class PolledCounters {
 public:
  PolledCounters(Context& context, Tracks& tracks) : context_(context), tracks_(tracks) {}

  void set_page_size(uint32_t bytes) { page_size_ = bytes; }
  void read_system(std::string_view sys_stats, int64_t time_ns);
  void read_processes(std::string_view process_stats, int64_t time_ns);

 private:
  void start(const char* source_name, int64_t time_ns);
  void read_system_field(const WireField& field);
  void read_free_blocks(const Message& zone);
  void read_disk(const Message& disk);
  void add(const NamedTrack& track, int64_t value);
  void add_real(const NamedTrack& track, double value);

  Context& context_;
  Tracks& tracks_;
  Event row_;
  uint32_t next_cpu_ = 0;  // Frequencies come in the order of their CPUs or GPUs.
  uint32_t next_gpu_ = 0;
  int64_t page_size_ = 4096;
  NumberMap<std::array<int64_t, 10>> disk_totals_;  // By a hash of the name, then by field number.
  MemoryCharge charge_{context_.trace.budget, "disks"};
};

}  // namespace traceconv::perfetto
