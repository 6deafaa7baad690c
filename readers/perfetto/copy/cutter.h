// The last pass of a cut: gives one part what its plan says of each packet.
#pragma once

#include "readers/perfetto/copy/plan.h"

namespace traceconv::perfetto::cut {

class Cutter {
 public:
  Cutter(Part part, const PartPlan& plan, int64_t start_ns, int64_t end_ns, const Survey& survey, const Choice* choice)
      : part_(std::move(part)), plan_(plan), start_ns_(start_ns), end_ns_(end_ns), survey_(survey), choice_(choice) {}

  // Whether it needs ftrace events from the run, which ends before the packet `end`.
  bool needs(const RunPlace& run, uint64_t end) const;
  void visit(const Packet& packet, SequenceState& sequence);
  // Returns how many of the events that the survey counted were between the edges.
  uint64_t finish();

 private:
  void add_definition(const Packet& packet, SequenceState& sequence);
  void add_track(const Packet& packet, SequenceState& sequence);
  void add_events(const Packet& packet, SequenceState& sequence);
  void add_moved(const Packet& packet, SequenceState& sequence, std::span<const Timed> moves);
  void start_scheduling();

  Part part_;
  const PartPlan& plan_;
  int64_t start_ns_;
  int64_t end_ns_;
  const Survey& survey_;
  const Choice* choice_;
  size_t next_move_ = 0;
  bool has_scheduling_ = false;
  uint64_t counted_ = 0;
  std::vector<const Item*> inside_;
  NumberMap<uint64_t> described_;  // A hash of each track's last descriptor.
  Buffer trimmed_;
};

}  // namespace traceconv::perfetto::cut
