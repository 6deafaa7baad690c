// A trace may hold the packets of several machines, each with its own CPUs, pids, tracks and clocks. They are read one
// after another, and then numbered as the inputs of a merge are.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "readers/perfetto/context.h"

namespace traceconv::perfetto {

class Machines {
 public:
  explicit Machines(TraceBuilder& trace) : trace_(trace) {}

  // Calls `read` for the host, whose id is 0, and then for each machine that it has met.
  void read_each(const std::function<void(TraceBuilder& trace, uint32_t id)>& read);

  // For the host's reader.
  void meet(uint32_t id, Context& context);
  void set_host_clock(uint32_t clock) { host_clock_ = clock; }
  // For the others, before they read.
  void set_clocks(Context& context);

 private:
  struct Machine {
    uint32_t id = 0;
    uint32_t first_cpu = 0;
    // Its processes and tracks have the ids from the previous machine's limits up to these.
    uint32_t process_limit = 0;
    uint32_t track_limit = 0;
  };

  void finish_machine(uint32_t first_track);
  void tell_apart(uint32_t first_process, uint32_t first_track);

  TraceBuilder& trace_;
  std::vector<Machine> machines_{1};
  size_t current_ = 0;
  std::optional<uint32_t> host_clock_;  // Absent if the host has no packets.
};

}  // namespace traceconv::perfetto
