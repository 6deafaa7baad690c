#include "converter/ir/thread_table.h"

#include <tsl/robin_map.h>

#include "converter/base/hash.h"

namespace traceconv {

struct ThreadTable::Maps {
  using PidAndTid = std::pair<int64_t, int64_t>;
  struct PairHash {
    size_t operator()(const PidAndTid& key) const { return hash_pair(key.first, key.second); }
  };
  struct Latest {
    TrackId track = TrackId::kNone;
    bool pid_guessed = false;
  };

  tsl::robin_map<int64_t, ProcessId, NumberHash> processes;
  tsl::robin_map<int64_t, TrackId, NumberHash> process_tracks;
  tsl::robin_map<PidAndTid, TrackId, PairHash> threads;
  tsl::robin_map<int64_t, Latest, NumberHash> by_tid;
  TrackId global = TrackId::kNone;
};

ThreadTable::ThreadTable(Catalog& catalog) : catalog_(catalog), maps_(std::make_unique<Maps>()) {}
ThreadTable::~ThreadTable() = default;

ProcessId ThreadTable::process(int64_t pid) {
  ProcessId& id = maps_->processes[pid];
  if (id == ProcessId::kNone) id = catalog_.add(Process{.pid = pid});
  return id;
}

TrackId ThreadTable::thread(int64_t pid, int64_t tid) {
  TrackId& id = maps_->threads[{pid, tid}];
  if (id != TrackId::kNone) return id;
  Maps::Latest& latest = maps_->by_tid[tid];
  if (latest.pid_guessed) {
    id = latest.track;
    catalog_.edit(id).process = process(pid);
  } else {
    id = catalog_.add(Track{.process = process(pid), .tid = tid});
  }
  latest = {id, false};
  return id;
}

TrackId ThreadTable::thread(int64_t tid) {
  Maps::Latest& latest = maps_->by_tid[tid];
  if (latest.track == TrackId::kNone) latest = {catalog_.add(Track{.process = process(tid), .tid = tid}), true};
  return latest.track;
}

TrackId ThreadTable::process_track(int64_t pid) {
  TrackId& id = maps_->process_tracks[pid];
  if (id == TrackId::kNone) id = catalog_.add(Track{.kind = TrackKind::kProcess, .process = process(pid)});
  return id;
}

TrackId ThreadTable::global_track() {
  if (maps_->global == TrackId::kNone) maps_->global = catalog_.add(Track{.kind = TrackKind::kGlobal});
  return maps_->global;
}

}  // namespace traceconv
