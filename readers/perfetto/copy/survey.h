// The first pass of a copy: it counts the events, and learns what the other passes must know from their start.
#pragma once

#include <string>

#include "converter/base/block_store.h"
#include "converter/ir/reader.h"
#include "readers/perfetto/copy/part.h"

namespace traceconv::perfetto::cut {

// Whether the survey counts the event. These kinds are nearly all of a large trace; the reader counts the rest.
bool is_counted_by_survey(const Packet& packet, const Item& item);

// Which process each thread belongs to.
class Threads {
 public:
  struct Claim {
    int32_t tid;
    int32_t other;  // Its process, or the thread that created it.
    bool is_creator;
  };

  void add(const Claim& claim);
  void add_hint(int32_t tid, int32_t pid) { hints_[tid] = pid; }  // From a marker, which may be in another namespace.
  int32_t pid_of(int32_t tid) const;
  int32_t pid_of(const Claim& claim) const { return claim.is_creator ? pid_of(claim.other) : claim.other; }
  size_t memory() const {
    return 64 * (claims_.size() + hints_.size() + created.size() + names.size() + disputed.size());
  }

  NumberMap<bool> created;       // During the trace.
  NumberMap<std::string> names;  // The scheduler's. Only if processes are chosen.
  std::vector<Claim> disputed;   // They differ from the first claim for their tid, perhaps as it was used again.

 private:
  NumberMap<Claim> claims_;
  NumberMap<int32_t> hints_;
};

class Survey {
 public:
  struct TrackPlace {
    uint64_t parent = 0;
    int32_t pid = Item::kNobody;
  };

  Survey(Walked& trace, bool cuts, bool chooses);

  // Gives the counts to `trace`, and lets it read the other events.
  void count(TraceBuilder& trace);
  // A trace with the events that the survey does not count.
  std::unique_ptr<Input> open_rest() const;

  uint64_t counted = 0;
  int64_t first_ns = kInt64Max;  // Of those.
  int64_t last_ns = kInt64Min;
  int64_t last_switch_ns = kInt64Min;
  bool has_events = false;
  bool has_compressed_packets = false;
  bool has_several_machines = false;
  bool can_be_cut = true;
  std::map<uint32_t, uint64_t> unknown_payloads;   // Packets, by field number.
  NumberMap<bool> incremental;                     // The uuids of such counters.
  NumberMap<bool> parents;                         // The uuids of tracks that have children.
  NumberMap<TrackPlace> tracks;                    // Only if processes are chosen,
  std::vector<std::pair<int32_t, uint64_t>> uids;  // as are these, with their pids.
  Threads threads;
  std::vector<int64_t> sampled_ns;  // The time of an event, after each `sample_bytes` of them.
  uint64_t sample_bytes = 8;

 private:
  class Store final : public Output {
   public:
    explicit Store(const std::string& temp_dir) : blocks(temp_dir) {}
    void write(std::string_view bytes) override {
      blocks.add(bytes);
      size += bytes.size();
    }
    BlockStore blocks;
    uint64_t size = 0;
  };

  void visit(Packet& packet, SequenceState& sequence, Part& rest);
  void add_items(const Packet& packet);
  void sample(int64_t time_ns);
  void learn_threads(const Packet& packet);
  void learn_process_tree(const Message& tree);
  bool learn_track(const Message& descriptor);

  Walked& trace_;
  bool cuts_;
  bool chooses_;
  Store rest_;
  std::vector<const Item*> uncounted_;
  std::vector<uint64_t> by_kind_;  // Of ftrace events.
  uint64_t track_events_ = 0;
  uint64_t unsampled_bytes_ = 0;
  uint64_t without_time_ = 0;
  NumberMap<bool> doubles_;  // The counters that have such values.
  MemoryCharge charge_;
};

}  // namespace traceconv::perfetto::cut
