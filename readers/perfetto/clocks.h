// Takes times from the clock that a producer used to the trace's clock, through the snapshots that relate clocks.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "converter/base/bytes.h"
#include "converter/base/memory_budget.h"
#include "converter/base/paged/memory.h"
#include "converter/ir/trace_info.h"

namespace traceconv::perfetto {

// Stands for a time that is missing, or on a clock that no snapshot relates to the trace's.
constexpr int64_t kNoTime = kInt64Min;

// A clock that belongs to one sequence.
struct SequenceClock {
  static bool is_id(uint32_t id) { return id >= 64 && id < 128; }

  uint32_t id = 0;
  bool is_incremental = false;
  int64_t unit_ns = 1;
  int64_t now_ns = 0;
  uint32_t anchor = 0;  // A global clock, which is `offset_ns` ahead of this one. 0 if there is none.
  int64_t offset_ns = 0;
};
using SequenceClocks = PagedVector<SequenceClock>;

class Clocks {
 public:
  explicit Clocks(MemoryBudget& budget);

  void add_snapshot(std::string_view snapshot, SequenceClocks& own);

  // For another machine than the host, before any other call. Its clock of the same id stands for the host's.
  void follow_host(uint32_t trace_clock) {
    trace_clock_ = trace_clock;
    in_use_ = true;
  }
  // Takes a ClockSync, which says how far that clock is from the host's. False if it does not.
  bool synchronize(std::string_view sync);
  uint32_t trace_clock() const { return trace_clock_; }

  // A packet's timestamp as trace time. Clock 0 is the trace's. It advances an incremental clock.
  int64_t resolve(uint32_t clock, uint64_t timestamp, SequenceClocks& own) {
    const auto time = static_cast<int64_t>(timestamp);
    if (!SequenceClock::is_id(clock)) return convert(clock, time);
    for (SequenceClock& known : own) {
      if (known.id != clock) continue;
      known.now_ns = saturating_add(known.is_incremental ? known.now_ns : 0, saturating_mul(time, known.unit_ns));
      if (known.anchor == 0) break;
      return convert(known.anchor, saturating_add(known.now_ns, known.offset_ns), 1);
    }
    return kNoTime;
  }

  // For a built-in clock that the format implies: without a snapshot, it is taken for the trace's.
  int64_t implied(uint32_t clock, int64_t time_ns) {
    const int64_t converted_ns = convert(clock, time_ns);
    return converted_ns != kNoTime ? converted_ns : saturating_add(time_ns, to_host_ns_);
  }

  void describe(TraceInfo& info);

 private:
  struct Reading;
  struct Link {
    int64_t from_ns;
    int64_t offset_ns;
  };
  struct GlobalClock {
    int64_t unit_ns = 1;
    std::map<uint32_t, std::vector<Link>> links;  // To each clock that shared a snapshot with it, in time order.
    uint32_t next_hop = 0;                        // Towards the trace's clock. 0 if there is no way.
  };

  // A `unit_ns` of 0 stands for the clock's own.
  int64_t convert(uint32_t clock, int64_t time, int64_t unit_ns = 0) {
    in_use_ = true;
    if (clock == trace_clock_ || clock == 0) return saturating_add(time, to_host_ns_);
    return follow_links(clock, time, unit_ns);
  }
  int64_t follow_links(uint32_t clock, int64_t time, int64_t unit_ns);
  void link(const Reading& from, const Reading& to);
  void find_routes();
  void anchor(const std::vector<Reading>& readings, SequenceClocks& own);

  uint32_t trace_clock_;
  int64_t to_host_ns_ = 0;
  bool in_use_ = false;  // Times have been handed out, so the trace's clock is fixed.
  bool routes_stale_ = false;
  std::map<uint32_t, GlobalClock> clocks_;
  MemoryCharge charge_;
};

}  // namespace traceconv::perfetto
