#include "writers/common/small_ids.h"

#include <tsl/robin_map.h>

#include "converter/base/bytes.h"
#include "converter/base/hash.h"

namespace traceconv {
namespace {

constexpr int64_t kBytesPerNumber = 96;

bool is_exec_of(const Process& later, const Process& earlier) {
  return earlier.end_ns && earlier.end_ns == later.start_ns;
}

}  // namespace

struct SmallIds::Taken {
  tsl::robin_map<int32_t, ProcessId, NumberHash> pids;  // The latest holder.
  tsl::robin_map<uint64_t, TrackId, NumberHash> tids;   // By tid; if tids are per process, also with the pid.
  // The numbers from kFirstSubstitute on, and whether each is a substitute rather than the source's.
  tsl::robin_map<int32_t, bool, NumberHash> high;

  // Whether the source's `number` can be kept out of the substitutes.
  bool reserve(int32_t number) { return number < kFirstSubstitute || !high.try_emplace(number, false).first->second; }
};

SmallIds::SmallIds(const Workspace& workspace, Rules rules)
    : catalog_(workspace.catalog),
      rules_(rules),
      charge_(workspace.budget, "process and thread numbers"),
      taken_(std::make_unique<Taken>()) {}

SmallIds::~SmallIds() = default;

bool SmallIds::is_usable(int64_t number) const {
  return number >= (rules_.keep_zero ? 0 : 1) && number <= INT32_MAX && taken_->reserve(static_cast<int32_t>(number));
}

int32_t SmallIds::fresh() {
  charge_.add(kBytesPerNumber);
  while (!taken_->high.try_emplace(next_substitute_, true).second) ++next_substitute_;
  return next_substitute_++;
}

int32_t SmallIds::assign_pid(ProcessId process) {
  charge_.add(kBytesPerNumber);
  const Process& entry = catalog_[process];
  if (process != ProcessId::kNone && is_usable(entry.pid)) {
    const auto pid = static_cast<int32_t>(entry.pid);
    ProcessId& holder = taken_->pids[pid];
    if (holder == ProcessId::kNone || is_exec_of(entry, catalog_[holder])) {
      holder = process;
      return *(pids_[process] = pid);
    }
  }
  return *(pids_[process] = fresh());
}

int32_t SmallIds::assign_tid(TrackId track) {
  charge_.add(kBytesPerNumber);
  const Track& entry = catalog_[track];
  const bool would_be_idle = rules_.zero_is_idle && entry.tid == 0 && !entry.is_idle && catalog_.info.has_switches;
  if (entry.kind == TrackKind::kThread && entry.tid && !would_be_idle && is_usable(*entry.tid)) {
    const auto tid = static_cast<int32_t>(*entry.tid);
    const int32_t own_pid = pid(entry.process);
    const uint64_t scope = rules_.tids_per_process ? (static_cast<uint64_t>(own_pid) + 1) << 32 : 0;
    if (scope != 0) taken_->tids.try_emplace(tid, track);
    TrackId& holder = taken_->tids[scope | static_cast<uint32_t>(tid)];
    const ProcessId held_in = catalog_[holder].process;
    if (holder == TrackId::kNone || (held_in != entry.process && pid(held_in) == own_pid)) {
      holder = track;
      return *(tids_[track] = tid);
    }
  }
  return *(tids_[track] = fresh());
}

}  // namespace traceconv
