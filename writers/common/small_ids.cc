#include "writers/common/small_ids.h"

#include <utility>

#include "converter/base/bytes.h"
#include "converter/base/paged/number_map.h"

namespace traceconv {
namespace {

constexpr int32_t kInAnyProcess = -1;

bool is_exec_of(const Process& later, const Process& earlier) {
  return earlier.end_ns && earlier.end_ns == later.start_ns;
}

}  // namespace

struct SmallIds::Taken {
  NumberMap<int32_t, ProcessId> pids;                    // The latest holder.
  NumberMap<std::pair<int32_t, int32_t>, TrackId> tids;  // In any process; if tids are per process, also in its own.
  // The numbers from kFirstSubstitute on, and whether each is a substitute rather than the source's.
  NumberMap<int32_t, bool> high;

  // Whether the source's `number` can be kept out of the substitutes.
  bool reserve(int32_t number) { return number < kFirstSubstitute || !high.find_or_add(number, false); }
};

SmallIds::SmallIds(const Workspace& workspace, Rules rules)
    : catalog_(workspace.catalog), rules_(rules), taken_(std::make_unique<Taken>()) {}

SmallIds::~SmallIds() = default;

bool SmallIds::is_usable(int64_t number) const {
  return number >= (rules_.keep_zero ? 0 : 1) && number <= INT32_MAX && taken_->reserve(static_cast<int32_t>(number));
}

int32_t SmallIds::fresh() {
  while (!taken_->high.find_or_add(next_substitute_, true)) ++next_substitute_;
  return next_substitute_++;
}

int32_t SmallIds::assign_pid(ProcessId process) {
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
  const Track& entry = catalog_[track];
  const bool would_be_idle = rules_.zero_is_idle && entry.tid == 0 && !entry.is_idle && catalog_.info.has_switches;
  if (entry.kind == TrackKind::kThread && entry.tid && !would_be_idle && is_usable(*entry.tid)) {
    const auto tid = static_cast<int32_t>(*entry.tid);
    const int32_t own_pid = pid(entry.process);
    if (rules_.tids_per_process) taken_->tids.find_or_add({kInAnyProcess, tid}, track);
    TrackId& holder = taken_->tids[{rules_.tids_per_process ? own_pid : kInAnyProcess, tid}];
    const ProcessId held_in = catalog_[holder].process;
    if (holder == TrackId::kNone || (held_in != entry.process && pid(held_in) == own_pid)) {
      holder = track;
      return *(tids_[track] = tid);
    }
  }
  return *(tids_[track] = fresh());
}

}  // namespace traceconv
