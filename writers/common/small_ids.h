// Process and thread numbers that a viewer can hold and tell apart.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "converter/ir/workspace.h"

namespace traceconv {

// A process or thread keeps its number if that is a positive 32-bit one and no other has taken it; otherwise it gets a
// substitute, by first use. A process that execs keeps its pid, and its threads their tids.
class SmallIds {
 public:
  // Above every pid that Linux gives out.
  static constexpr int32_t kFirstSubstitute = 5'000'000;

  struct Rules {
    bool keep_zero = false;         // Whether 0 is a number like any other.
    bool tids_per_process = false;  // Whether two processes may have the same tid.
    bool zero_is_idle = false;      // Whether in a trace with switches only an idle thread may have the tid 0.
  };

  SmallIds(const Workspace& workspace, Rules rules);
  ~SmallIds();

  // ProcessId::kNone gets a number too.
  int32_t pid(ProcessId process) {
    const std::optional<int32_t>& known = pids_[process];
    return known ? *known : assign_pid(process);
  }
  // A track that is not a thread always gets a substitute.
  int32_t tid(TrackId track) {
    const std::optional<int32_t>& known = tids_[track];
    return known ? *known : assign_tid(track);
  }
  // A number that no process or thread has, or will get: for a lane.
  int32_t fresh();
  // From now on, a thread does not keep a tid that another process has.
  void stop_sharing_tids() { rules_.tids_per_process = false; }

 private:
  struct Taken;

  int32_t assign_pid(ProcessId process);
  int32_t assign_tid(TrackId track);
  bool is_usable(int64_t number) const;

  const Catalog& catalog_;
  Rules rules_;
  IdMap<ProcessId, std::optional<int32_t>> pids_;
  IdMap<TrackId, std::optional<int32_t>> tids_;
  std::unique_ptr<Taken> taken_;
  int32_t next_substitute_ = kFirstSubstitute;
};

}  // namespace traceconv
