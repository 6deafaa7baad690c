// Finds the events that belong together, though they are not in time order: the two ends of a slice, and the sending
// and receiving of a binder call and of its reply.
#pragma once

#include <functional>

#include "converter/base/memory_budget.h"
#include "readers/perfetto/copy/edges.h"
#include "readers/perfetto/copy/packets.h"
#include "readers/perfetto/sequence.h"

namespace traceconv::perfetto::cut {

class Pairing {
 public:
  struct Step {
    Timed at;
    uint64_t key;
    int32_t tid;
    Role role;
  };
  // The steps are in time order.
  using Found = std::function<void(std::span<const Step>, bool is_finished)>;

  Pairing(MemoryBudget& budget, Found found) : found_(std::move(found)), charge_(budget, "open slices") {}

  void add(const Step& step) {
    (step.role >= Role::kCall ? binder_ : tracks_[step.key].waiting).push_back(step);
    if (++added_ % kStepsInRound == 0) pair_up_to(std::exchange(round_start_, step.at.id));
  }
  void finish();

 private:
  // A step waits for a round or two, in case an earlier one follows it.
  static constexpr uint64_t kStepsInRound = 1 << 17;

  struct Track {
    std::vector<Step> waiting;
    std::vector<Step> open;
  };
  using Call = std::vector<Step>;

  void pair_up_to(uint64_t id);
  void pair(Track& track, uint64_t id);
  void follow_binder(const Step& step);

  Found found_;
  NumberMap<Track> tracks_;
  std::vector<Step> binder_;
  NumberMap<Call> sent_;                 // By the transaction that is under way.
  NumberMap<std::vector<Call>> served_;  // By the thread that is to reply.
  uint64_t added_ = 0;
  uint64_t round_start_ = 0;
  MemoryCharge charge_;
};

}  // namespace traceconv::perfetto::cut
