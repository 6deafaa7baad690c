// One pass over a trace. Workers decode the packets, and the ordered thread adds what follows from their sequences.
#pragma once

#include <functional>
#include <optional>

#include "converter/base/input.h"
#include "converter/base/paged/number_map.h"
#include "converter/ir/workspace.h"
#include "readers/perfetto/copy/packets.h"
#include "readers/perfetto/packet_stream.h"
#include "readers/perfetto/sequence.h"

namespace traceconv::perfetto::cut {

// A sequence as it is after the current packet.
struct SequenceState {
  // An entry of interned data, by its table's field number. Empty if there is none; valid during the current packet.
  std::string_view interned(uint32_t table, uint64_t iid);

  uint32_t index = 0;
  bool has_state = false;
  bool is_new = true;

  // A generation lasts from one clearing of the state to the next.
  uint64_t generation = 0;
  SequenceBytes definitions;  // Packets with all its interned data and defaults, and nothing else.
  size_t earlier = 0;         // Their size before the current packet.
  uint32_t clock = 0;         // These three are defaults.
  uint64_t track = 0;
  PagedVector<uint64_t> extra_uuids;
  PagedMap<uint64_t, int64_t> totals;  // Of incremental counters, by uuid.
  SequenceMap<std::pair<size_t, size_t>> entries;
  size_t indexed = 0;  // How much of `definitions` is in `entries`.

  SequenceClocks clocks;
  uint64_t ticks = 0;  // The sum of all timestamps on its incremental clock.
  int32_t pid = Item::kNobody;
  int32_t tid = Item::kNobody;
  std::optional<int64_t> time_us;
  int64_t thread_time_us = 0;
  PagedMap<uint64_t, uint64_t> timebase_totals;  // By CPU.

  // Of the current packet.
  bool resets_ticks = false;
  bool resets_times = false;
  uint64_t timebase_growth = 0;
  SequenceVector<std::pair<uint64_t, int64_t>> extra_values;  // With their uuids.
  size_t charged = 0;
};

// Packets that follow one another in the input.
struct RunPlace {
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t first_packet = 0;
  int64_t first_ns = kInt64Max;  // Of its ftrace events.
  int64_t last_ns = kInt64Min;
};

// What all passes share.
struct Walked {
  Input& input;
  Workspace workspace;
  std::function<void()> on_progress;
  std::vector<RunPlace> runs{};  // The first pass finds them.
  uint64_t packets = 0;
  bool has_bad_packets = false;
};

class Walker {
 public:
  using Visit = std::function<void(Packet&, SequenceState&)>;

  // It adds up the counters that are in `incremental`, unless that is null.
  explicit Walker(Walked& trace, const NumberMap<bool>* incremental = nullptr)
      : trace_(trace), incremental_(incremental), clocks_(trace.workspace.budget) {}

  // The first pass counts damage, and what the recorder lost. `visit` may throw MalformedMessage.
  void survey(Detail detail, Visit visit);
  void walk(const std::function<Detail(size_t run)>& detail, Visit visit);

  Place place() const { return trace_.input.place(offset_); }
  uint32_t trace_clock() const { return has_snapshot_ ? clocks_.trace_clock() : 0; }

  bool keeps_stateless = false;  // Packets that need a state which was lost are visited too, without items.
  bool found_compressed = false;
  bool found_two_incremental_clocks = false;  // In one sequence.

 private:
  struct Run {
    size_t index = 0;
    RunPlace place;
    Detail detail = Detail::kAll;
    Buffer bytes;
    std::vector<Packet> packets;
    std::vector<Item> items;
  };

  template <typename Next>
  void pass(Next next);
  void decode(Run& run) const;
  void commit(Run& run);
  void take(Packet& packet, RunPlace& place);
  SequenceState& sequence_of(uint32_t id);
  void update_state(const Packet& packet, SequenceState& sequence);
  void set_time(Packet& packet, SequenceState& sequence);
  void follow_payload(Packet& packet, SequenceState& sequence);
  void follow_track_event(Packet& packet, SequenceState& sequence);
  void follow_legacy_event(Packet& packet, SequenceState& sequence);
  void follow_values(const Packet& packet, SequenceState& sequence);
  void follow_samples(Packet& packet, SequenceState& sequence);

  Walked& trace_;
  const NumberMap<bool>* incremental_;
  Visit visit_;
  bool is_survey_ = false;
  Losses repeated_;  // What the survey has counted.
  Losses* losses_ = &repeated_;
  Clocks clocks_;
  bool has_snapshot_ = false;
  traceconv::NumberMap<uint32_t, SequenceState> sequences_;  // By id.
  Buffer definition_;
  uint64_t generations_ = 0;
  uint64_t packets_ = 0;
  uint64_t offset_ = 0;
  std::vector<Item> unpacked_items_;
  MemoryCharge charge_{trace_.workspace.budget, "interned names and stacks"};
};

}  // namespace traceconv::perfetto::cut
