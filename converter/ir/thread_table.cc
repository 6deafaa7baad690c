#include "converter/ir/thread_table.h"

#include <utility>

#include "converter/base/paged/number_map.h"

namespace traceconv {

struct ThreadTable::Maps {
  struct Latest {
    TrackId track = TrackId::kNone;
    bool pid_guessed = false;
  };

  NumberMap<int64_t, ProcessId> processes;
  NumberMap<int64_t, TrackId> process_tracks;
  NumberMap<std::pair<int64_t, int64_t>, TrackId> threads;
  NumberMap<int64_t, Latest> by_tid;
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
