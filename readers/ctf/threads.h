#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "converter/ir/catalog.h"
#include "readers/ctf/facts.h"

namespace traceconv::ctf {

// Adds each thread to the catalog on first use, with the process and the last name that the survey found for it.
// A fork begins a new life of its tid.
class Threads {
 public:
  Threads(const Facts& facts, Catalog& catalog, MemoryBudget& budget);

  // `pid` may be kUnknownId.
  TrackId linux_thread(int64_t tid, int64_t pid, int64_t time_ns, uint16_t cpu) {
    return tid == 0 ? idle_thread(cpu) : thread(tid, pid, time_ns);
  }
  // Its tid is an address, and all such threads are of one process.
  TrackId firmware_thread(int64_t tid);
  TrackId process_track(int64_t pid, int64_t time_ns);
  // A row that belongs to no process.
  TrackId lane(const std::string& name);

 private:
  struct Life {
    int64_t start_ns = kInt64Min;
    int64_t pid = kUnknownId;
    int64_t pid_seen_ns = kInt64Min;
    std::string name{};
    int64_t name_seen_ns = kInt64Min;
    TrackId track = TrackId::kNone;
    ProcessId process = ProcessId::kNone;  // Of which it is the main thread.
  };

  Life& life(int64_t tid, int64_t time_ns);
  TrackId thread(int64_t tid, int64_t pid, int64_t time_ns);
  TrackId idle_thread(uint16_t cpu);
  ProcessId process(int64_t pid, int64_t time_ns, const std::string& other_name);

  Catalog& catalog_;
  MemoryCharge charge_;
  std::map<int64_t, std::vector<Life>> lives_;  // By tid, in time order.
  tsl::robin_map<int64_t, std::vector<Life>*, NumberHash> index_;
  std::map<std::pair<int64_t, int64_t>, TrackId> others_;  // By pid and tid, where a life has another pid.
  std::map<std::string, TrackId> lanes_;
  std::vector<TrackId> idle_;  // By CPU.
};

}  // namespace traceconv::ctf
