// The tracks of a firmware's threads, by the ids that records hold.
#pragma once

#include <cstdint>
#include <map>

#include "converter/ir/reader.h"
#include "readers/pw_kernel/firmware.h"

namespace traceconv::pw_kernel {

// Ids are addresses, so pids count from 1 and tids from 4096, in the order of the annotations, as in Pigweed's own
// converter. The kernel takes the pid after the last process, because viewers give 0 a meaning.
class Threads {
 public:
  Threads(const Firmware& firmware, TraceBuilder& trace);

  // A thread that the firmware does not list is added to the kernel. Id 0 stands for "not known".
  TrackId track(uint32_t id, Place place);
  bool is_listed(uint32_t id) const;

 private:
  struct Entry {
    TrackId track;
    bool is_listed;
  };

  int64_t pid_of(uint64_t process_id, const std::string& name = {});
  TrackId add_thread(uint64_t process_id, std::string name);

  TraceBuilder& trace_;
  MemoryCharge charge_;
  std::map<uint64_t, int64_t> pids_;
  std::map<uint32_t, Entry> threads_;
  int64_t next_tid_ = 4096;
};

}  // namespace traceconv::pw_kernel
