// The first half of a cut: before events are sorted, drops those that the window would drop and does not need.
//
// Times count from the first event, which may come last in a file. So the sieve goes by the earliest one so far, with
// a margin, and it takes a begin and the next end in a chunk for a pair. Later events show whether that was right. If
// not, the input is read again. For an input that cannot be, such as a pipe, the sieve makes no such guess.
#pragma once

#include <tsl/robin_map.h>

#include <optional>
#include <vector>

#include "app/pipeline/request.h"
#include "converter/analysis/kernel/kernel_records.h"
#include "converter/ir/reader.h"

namespace traceconv {

class Sieve {
 public:
  // What earlier readings have shown. It is thrown to ask for another.
  struct Hindsight {
    std::optional<int64_t> origin_ns;
    bool has_tangled_tracks = false;  // The begins and ends of one come out of order.
    bool has_tangled_keys = false;
  };

  // Only if no stage before the window judges an event by others, and times do not move after reading.
  static bool suits(const Request& request);

  Sieve(const Workspace& workspace, const Request& request, const Hindsight& hindsight);

  // The result may be `chunk`, or empty. `first_ns` is its earliest time.
  std::shared_ptr<Chunk> sift(std::shared_ptr<Chunk> chunk, int64_t first_ns);
  // No later event is earlier. Throws Hindsight once a wrong guess can be put right.
  void settle(int64_t time_ns);

  TraceBuilder::Wanted wanted() const;
  uint64_t dropped() const { return dropped_; }
  int64_t last_dropped_ns() const { return last_dropped_ns_; }

 private:
  static constexpr uint32_t kNoRow = UINT32_MAX;

  struct Latest {
    int64_t ns = kInt64Min;
  };
  struct Earliest {
    int64_t ns = kInt64Max;
  };
  // The begins and ends of a track or an async key, before the window.
  struct Pairs {
    int64_t latest_ns = kInt64Min;
    int64_t dropped_from_ns = kInt64Max;
    int64_t dropped_until_ns = kInt64Min;
    uint32_t chunk = 0;
    uint32_t innermost = kNoRow;  // In that chunk.
  };
  struct KernelPlace {
    Latest before{};
    Earliest after{};
  };

  int64_t time_of(const Moment& moment) const;
  void move_edges(int64_t first_ns);
  void note_before(const Event& event);
  void note_after(const Event& event);
  void pair(std::span<const Event> events, uint32_t row);
  bool is_needed_before(const Event& event);
  bool is_needed_after(const Event& event);
  bool is_overtaken(const Event& change);
  KernelPlace* kernel_place(const Event& event);

  const Catalog& catalog_;
  const Selection& selection_;
  const bool can_read_again_;
  const bool needs_every_switch_;
  MemoryCharge charge_;
  Hindsight known_;
  bool is_wrong_ = false;

  int64_t origin_ns_ = kInt64Max;
  int64_t first_kept_ns_ = kInt64Max;
  int64_t edge_ns_ = kInt64Min;       // The window's start, if no earlier event comes.
  int64_t start_ns_ = kInt64Min;      // With the margin.
  int64_t last_ns_ = kInt64Max;       // Of the window.
  std::optional<int64_t> before_ns_;  // The latest time that has been taken to be before the window.
  uint64_t dropped_ = 0;
  int64_t last_dropped_ns_ = kInt64Min;

  IdMap<TrackId, Latest> counters_;
  IdMap<TrackId, Latest> entered_;
  IdMap<TrackId, Earliest> enters_again_;
  IdMap<uint16_t, Latest> switched_;  // By CPU.
  IdMap<TrackId, Pairs> on_tracks_;
  tsl::robin_map<uint64_t, Pairs, NumberHash> by_key_;
  KernelRecords kernel_records_;
  tsl::robin_map<uint64_t, KernelPlace, NumberHash> kernel_places_;

  // Of the chunk at hand.
  uint32_t chunk_ = 0;
  uint32_t first_row_ = kNoRow;  // The earliest event so far is kept, for the window to count from.
  std::vector<uint32_t> outer_;  // For a begin, the row of the one around it.
  std::vector<uint8_t> is_paired_;
  std::vector<uint32_t> kept_;
};

}  // namespace traceconv
