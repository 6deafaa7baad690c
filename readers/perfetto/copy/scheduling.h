// Who runs and who waits at each edge, and the switches that tell a viewer so.
#pragma once

#include <array>
#include <map>
#include <string>

#include "readers/perfetto/copy/edges.h"
#include "readers/perfetto/copy/survey.h"

namespace traceconv::perfetto::cut {

class Scheduling {
 public:
  // What a part adds to the input's scheduling.
  struct Additions {
    std::vector<std::string> first;  // Packets.
    std::vector<std::string> last;
    std::vector<Timed> reasons;  // Why threads were blocked at its end, which the kernel says when they wake.
    NumberMap<bool> exited;      // The threads that are gone at its start.
    bool has_work = false;       // A thread runs at its start.
  };

  Scheduling(const Edges& edges, const Survey& survey, MemoryBudget& budget)
      : edges_(edges), survey_(survey), spans_(edges.ns.size() + 1), charge_(budget, "threads") {}

  void add(const Packet& packet, const Item& item, size_t span);
  std::vector<Additions> finish();  // For each part.

 private:
  struct Thread {
    int64_t entered_ns = kNoTime;
    int64_t left_ns = kNoTime;
    int64_t woken_ns = kNoTime;
    int64_t state = 0;  // In which it left.
    uint32_t cpu = 0;
    int16_t priority = 120;
    uint8_t name_size = 0;
    std::array<char, 16> name{};
  };
  struct Span {
    NumberMap<Thread> threads;
    std::map<uint32_t, std::pair<int64_t, int32_t>> running;  // By CPU: since when, and who.
    NumberMap<Timed> first_reasons;
  };

  Thread& thread_of(const Item& item, size_t span);
  void take(const Span& later);
  void write_start(int64_t edge_ns, Additions& part);
  void write_end(size_t edge, Additions& part);
  void write_switch(Buffer& to, int64_t time_ns, int32_t prev, int64_t state, int32_t next);
  std::string packet_of(uint32_t payload, std::string_view bytes) const;

  const Edges& edges_;
  const Survey& survey_;
  std::vector<Span> spans_;
  Span now_;
  std::vector<int32_t> on_cpu_;  // In the input's order, for compact switches, which do not say who left.
  int64_t to_boottime_ns_ = 0;
  uint32_t sequence_id_ = 0;
  MemoryCharge charge_;
};

}  // namespace traceconv::perfetto::cut
