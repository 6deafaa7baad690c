// Turns descriptors and process trees into the catalog's processes and tracks.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "converter/base/string_index.h"
#include "readers/perfetto/context.h"
#include "readers/perfetto/thread_lives.h"

namespace traceconv::perfetto {

// What a track uuid stands for.
struct TrackEntry {
  enum class Role : uint8_t { kUndescribed, kPlain, kProcess, kThread, kCounter };

  uint64_t uuid = 0;
  uint64_t parent_uuid = 0;
  int64_t multiplier = 1;          // Counters.
  TrackId track = TrackId::kNone;  // Set for threads and processes, and for others once they are used.
  StringId name = StringId::kNone;
  StringId unit = StringId::kNone;
  Role role = Role::kUndescribed;
  bool is_async = false;  // It has no track of its own: its events are async ones on `track`, keyed by the uuid.
  bool is_incremental = false;
  bool is_thread_time = false;
};

// Says which counter or lane is meant, among those that no descriptor declares.
struct NamedTrack {
  TrackKind kind = TrackKind::kCounter;
  std::string_view name;
  std::string_view unit{};
  ProcessId process = ProcessId::kNone;
  std::optional<uint32_t> cpu{};
  std::string_view series{};
};

class Tracks {
 public:
  explicit Tracks(Context& context);

  const TrackEntry& describe(std::string_view track_descriptor, int64_t time_ns = kNoTime);
  TrackId describe_thread(const Message& thread_descriptor);
  void describe_process(const Message& process_descriptor);
  // `is_ahead` if events before the tree are still to be read.
  void add_process_tree(std::string_view tree, bool is_ahead = false);

  // The descriptor may come anywhere in the input, or nowhere. The result stays where it is.
  TrackEntry& find(uint64_t uuid);
  [[gnu::always_inline]] void prefetch(uint64_t uuid) const { by_uuid_.prefetch(hash_pair(uuid, 0)); }
  // Gives the entry its place in the catalog. For one that is not described, `as_counter` decides what it is.
  TrackId use(TrackEntry& entry, bool as_counter = false) {
    if (entry.track == TrackId::kNone) place(entry, as_counter);
    return entry.track;
  }

  // The latest lifetime of those numbers.
  ProcessId process(int64_t pid);
  TrackId thread(int64_t pid, int64_t tid);

  ThreadLives& lives() { return lives_; }

  const std::map<ProcessId, int64_t>& uids() const { return uids_; }

  TrackId named(const NamedTrack& track);
  // An empty name changes nothing.
  void name_thread(TrackId thread, std::string_view name);
  // At the end: a process without a name takes its main thread's.
  void name_from_main_threads();

 private:
  TrackEntry& entry_of(uint64_t uuid);
  void describe_counter(TrackEntry& entry, const Message& counter);
  void claim_process(TrackEntry& entry, const Message& descriptor, int64_t time_ns);
  void claim_thread(TrackEntry& entry, const Message& descriptor);
  void place(TrackEntry& entry, bool as_counter);
  void name_process(ProcessId process, const Message& descriptor);
  void set_command_line(ProcessId process, const Message& message, uint32_t field);

  uint32_t first_track_;  // Those before it belong to other inputs.
  Catalog& catalog_;
  ThreadTable& threads_;
  ThreadLives lives_;
  StableVector<TrackEntry> entries_;
  IndexTable by_uuid_;                    // Into `entries_`.
  IdMap<TrackId, uint8_t> is_claimed_;    // Whether a uuid stands for the thread or the process.
  NumberMap<ProcessId> later_processes_;  // By pid: those that came after the one that the thread table has.
  NumberMap<TrackId> later_threads_;      // Likewise, by a hash of process and tid.
  std::map<ProcessId, int64_t> uids_;
  StringIndex named_keys_;
  std::vector<TrackId> named_tracks_;
  Buffer key_;
  Lookahead later_descriptors_;
  MemoryCharge charge_;
};

}  // namespace traceconv::perfetto
