#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "converter/base/paged/number_map.h"
#include "converter/ir/reader.h"

namespace traceconv::ftrace {

// Threads by tid. No record names its process, and names come from several places, so facts are gathered first and
// written to the catalog by settle(). Tid 0 is a separate idle thread on each CPU. Where a tid is used again, pass what
// life() gives for it.
class Tasks {
 public:
  static constexpr size_t kMaxName = 255;
  // The time to give for the kernel's table of last-seen names, which any name from an event beats.
  static constexpr int64_t kFromTable = kInt64Min;

  explicit Tasks(TraceBuilder& trace) : trace_(trace) {}

  // From `time_ns` on, the tid is another thread's.
  void add_life(int32_t tid, int64_t time_ns);
  bool has_lives() const { return !lives_.empty(); }
  // The tid, or for a later thread a number that stands for it until settle(). Safe on any thread.
  int32_t life(int64_t tid, int64_t time_ns = kInt64Max) const {
    return has_lives() ? find_life(static_cast<int32_t>(tid), time_ns) : static_cast<int32_t>(tid);
  }
  bool is_used(int32_t tid) { return entry(tid).is_used; }
  // Forgets all but the lives. No thread but an idle one may have a track yet.
  void clear_notes() { entries_ = {}; }

  void note_name(int32_t tid, std::string_view name, int64_t time_ns);  // The latest wins.
  void note_tgid(int32_t tid, int32_t tgid);                            // The first wins.
  void note_sibling(int32_t tid, int32_t creator);                      // Both are threads of one process.
  void note_process(int32_t tgid) { entry(tgid).is_process = true; }
  void note_process_name(int32_t tgid, std::string_view name);
  void note_use(int32_t tid, uint16_t cpu);

  // Adds the thread if it is new.
  TrackId track(int32_t tid, uint16_t cpu);
  // Makes a track that already has events the thread's own, unless the thread has one.
  void adopt(int32_t tid, uint16_t cpu, TrackId track);
  // Where a thread's marker slices go. They start and end inside the calls that write them, so in a trace of calls
  // they get a lane of their own. The first answer for a thread stands.
  TrackId marker_track(TrackId thread, bool trace_has_calls);
  // Adds the threads that were used, and names all threads and processes.
  void settle();
  // Of a used thread, after settle(). Safe on any thread.
  TrackId find(int32_t tid, uint16_t cpu) const {
    if (tid == 0) return cpu < idle_.size() && idle_[cpu] != TrackId::kNone ? idle_[cpu] : fallback_;
    const Entry* found = entries_.find(tid);
    return found != nullptr && found->track != TrackId::kNone ? found->track : fallback_;
  }

 private:
  struct Entry {
    TrackId track = TrackId::kNone;
    int32_t tgid = 0;  // 0 is unknown.
    int32_t creator = 0;
    bool is_used = false;
    bool is_process = false;
    int64_t name_time_ns = kFromTable;
    PagedString name;
  };

  Entry& entry(int32_t tid) { return entries_[tid]; }
  int32_t find_life(int32_t tid, int64_t time_ns) const;
  bool is_later_life(int64_t number) const {
    return number >= INT32_MIN && number < INT32_MIN + int64_t{tids_of_lives_.size()};
  }
  void restore_numbers();
  TrackId& idle_slot(uint16_t cpu);
  Track idle_thread(uint16_t cpu);
  void inherit_tgid(int32_t tid);
  void name_in_catalog(int32_t tid);

  TraceBuilder& trace_;
  NumberMap<int32_t, Entry> entries_;
  NumberMap<int32_t, PagedMap<int64_t, int32_t>> lives_;  // By tid and start.
  PagedArray<int32_t> tids_of_lives_;                     // Their numbers count up from INT32_MIN.
  std::vector<TrackId> idle_;                             // By CPU.
  IdMap<TrackId, TrackId> marker_tracks_;
  TrackId fallback_ = TrackId::kNone;  // For a file that changes between two passes over it.
};

}  // namespace traceconv::ftrace
