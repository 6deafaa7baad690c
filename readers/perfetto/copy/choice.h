// What a copy keeps for chosen processes: all that is theirs, the system's scheduling and counters, and both sides of
// their binder calls.
#pragma once

#include "converter/ir/trace_copy.h"
#include "readers/perfetto/copy/survey.h"

namespace traceconv::perfetto::cut {

class Choice {
 public:
  // Takes a pass. `trace` has the processes in its catalog.
  Choice(Walked& trace, const Survey& survey, const CopyRequest& request);

  // False if nothing is chosen, or what is chosen cannot be told from the rest.
  bool is_possible() const { return is_possible_; }

  bool keeps_process(int32_t pid) const;
  bool keeps(const Packet& packet, const Item& item) const;
  // For a payload without items. Returns what is left of it, which may lie in `scratch`.
  std::optional<std::string_view> trim(const Packet& packet, Buffer& scratch) const;

  // Whether only events that are kept use the sequence's current definitions.
  bool owns(const SequenceState& sequence) const;
  // Appends one packet of those definitions, with only the interned data that such events use.
  void trim_state(std::string_view packet, const SequenceState& sequence, Buffer& to) const;

 private:
  enum Users : uint8_t { kChosen = 1, kOthers = 2 };

  void visit(const Packet& packet, SequenceState& sequence);
  void visit_binder(const Item& item);
  void note_uses(uint32_t kind, std::string_view message, SequenceState& sequence, int depth);
  int32_t pid_of_track(uint64_t uuid) const;
  int32_t pid_of(const Packet& packet, const Item& item) const;
  void trim_process_tree(std::string_view tree, Buffer& to) const;

  const Survey& survey_;
  const CopyRequest& request_;
  bool is_possible_ = false;
  bool is_ambiguous_ = false;
  bool has_heap_profile_ = false;
  mutable NumberMap<bool> chosen_;  // By pid.
  NumberMap<bool> peers_;           // The pids at the other end of binder calls.
  NumberMap<bool> transactions_;
  NumberMap<bool> frames_;
  NumberMap<bool> app_ids_;
  NumberMap<uint8_t> users_;  // By generation.
  NumberMap<bool> used_;      // Interned entries, and the names of modules.
  MemoryCharge charge_;
};

}  // namespace traceconv::perfetto::cut
