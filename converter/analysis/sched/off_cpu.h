#pragma once

#include <optional>
#include <span>

#include "converter/ir/catalog.h"
#include "converter/ir/event.h"

namespace traceconv {

// Turns context switches into the time that each thread spent off the CPU, under the stack at which it left.
class OffCpuTracker {
 public:
  struct Wait {
    TrackId thread;
    int64_t duration_ns;
    ThreadState state;
    std::span<const FrameId> stack;  // May be empty. Valid until the next call.
  };

  explicit OffCpuTracker(const Catalog& catalog) : catalog_(catalog) {}

  // Takes each kSwitch in time order. Returns the wait that it ends, if its start was seen.
  std::optional<Wait> on_switch(const Event& event);

 private:
  struct Thread {
    std::optional<int64_t> left_ns;
    ThreadState state = ThreadState::kUnknown;
    PagedVector<FrameId> stack;
  };

  const Catalog& catalog_;
  IdMap<TrackId, Thread> threads_;
};

}  // namespace traceconv
