// Gives tracks their rows in the thread table, and tells TraceEvent when processes start and end.
#pragma once

#include <queue>

#include "converter/base/paged/number_map.h"
#include "writers/nettrace/batch.h"
#include "writers/nettrace/system_events.h"

namespace traceconv::nettrace_writer {

// The name under which viewers show a process.
std::string shown_process_name(const Catalog& catalog, ProcessId id);

// For the ordered thread. Its notices go before the row that the batch gets next.
class Processes {
 public:
  struct Space {
    ProcessId process = ProcessId::kNone;
    int64_t pid = 0;      // As written.
    uint32_t thread = 0;  // The one that its bookkeeping is from.
    bool has_exited = false;
    bool has_rundown_start = false;
    bool has_whole_rundown = false;  // The source's own, which names all real addresses.
    PagedVector<TrackId> tracks{};
  };

  Processes(const Workspace& workspace, const SystemEvents& events);

  // The track's thread, for a row at `time_ns`. Times must not go back.
  ThreadRef thread(TrackId track, int64_t time_ns, Batch& batch) {
    const ThreadRef* known = threads_.find(track);
    const bool is_known = known != nullptr && known->space != SpaceId::kNone;
    const ThreadRef thread = is_known && time_ns <= next_notice_ns_ ? *known : prepare(track, time_ns, batch);
    now_ns_ = time_ns;
    return thread;
  }
  // For each event of the runtime's rundown.
  void note_rundown(TrackId track, wire::RundownEvent event) {
    Space& space = spaces_[index_of(threads_[track].space)];
    space.has_rundown_start |= event == wire::RundownEvent::kInit;
    space.has_whole_rundown |= event == wire::RundownEvent::kComplete && space.has_rundown_start;
  }
  // Adds the notices that are still due.
  void finish(Batch& batch);

  const Space& operator[](SpaceId id) const { return spaces_[index_of(id)]; }
  int64_t now_ns() const { return now_ns_; }
  void start_at(int64_t time_ns) { now_ns_ = time_ns; }
  void move_threads_to(Buffer& to) { table_.move_to(to); }

 private:
  using Exit = std::pair<int64_t, SpaceId>;

  [[gnu::noinline]] ThreadRef prepare(TrackId track, int64_t time_ns, Batch& batch);
  void add_due_notices(int64_t time_ns, Batch& batch);
  ThreadRef add_thread(TrackId id, int64_t time_ns, Batch& batch);
  void untie_thread(int64_t pid, int64_t tid, int64_t time_ns, Batch& batch);
  SpaceId add_space(ProcessId id, int64_t time_ns, Batch& batch);
  void announce(const Space& space, int64_t time_ns, Batch& batch);
  void exit(SpaceId id, int64_t time_ns, Batch& batch);
  int64_t written_tid(const Track& track, const Space& space);
  uint32_t declare(int64_t pid, int64_t tid, const Track* track);
  void notify(Batch& batch, uint32_t metadata_id, uint32_t thread, int64_t time_ns, std::string_view payload = {});

  const Catalog& catalog_;
  Losses& losses_;
  const SystemEvents& events_;
  RowBlocks table_{wire::BlockKind::kThreads};
  uint32_t thread_count_ = 0;
  int64_t next_invented_id_;

  PagedArray<Space> spaces_;
  IdMap<TrackId, ThreadRef> threads_;
  IdMap<ProcessId, SpaceId> space_of_process_;
  NumberMap<int64_t, SpaceId> space_of_pid_;
  NumberMap<std::pair<int64_t, int64_t>, SpaceId> space_of_thread_;  // By pid and tid, as written.
  NumberMap<int64_t, int64_t> narrow_tids_;

  int64_t now_ns_ = kInt64Min;
  int64_t next_notice_ns_ = kInt64Max;  // After this time, a notice is due.
  std::priority_queue<Exit, std::vector<Exit>, std::greater<>> exits_;
  std::optional<Notice> thread_name_;  // Waits for the thread's first row.
};

}  // namespace traceconv::nettrace_writer
