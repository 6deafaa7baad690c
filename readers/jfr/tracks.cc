#include "readers/jfr/tracks.h"

#include "readers/jfr/loss_kinds.h"

namespace traceconv::jfr {
namespace {

// A server may start one for each request.
constexpr size_t kMostVirtualThreads = 10'000;
// Above the ids of any system, so that Java's id can still be read off.
constexpr int64_t kFirstVirtualTid = 1'000'000'000;
constexpr size_t kMostKeptSeats = 64 << 10;

}  // namespace

void Tracks::add_process(const Jvm& jvm) {
  Process& process = trace_.catalog.edit(trace_.threads.process(jvm.pid));
  process.name = "java";
  if (process.command_line.empty()) process.command_line = jvm.command_line;
}

void Tracks::place(const OpenChunk& chunk, Chunk& rows) {
  if (std::exchange(chunk_, &chunk.survey) != &chunk.survey || seats_.size() > kMostKeptSeats) seats_.clear();
  if (const int64_t pid = chunk.survey.pid; std::exchange(pid_, pid) != pid) shared_ = TrackId::kNone;
  uint64_t sharing = 0;
  Buffer scratch;
  for (Event& row : rows.events) {
    if (row.track < as_track(Seat::kFirstThread)) {
      row.track = row_of_process(row);
      continue;
    }
    TrackId& track = seats_[row.track];
    if (track == TrackId::kNone) {
      const uint32_t entry = index_of(row.track) - index_of(Seat::kFirstThread);
      track = thread(chunk.names.thread(*chunk.metadata->thread_class, chunk.pools.value(entry, scratch)));
    }
    row.track = track;
    sharing += track == shared_ && !row.has(Event::kDerived) ? 1 : 0;
  }
  trace_.losses.add(kSharedTrack, sharing);
}

// The system reuses its ids. async-profiler may learn Java's id of a thread late, or never.
TrackId Tracks::thread(const ThreadName& name) {
  const bool is_virtual = name.os_id == 0;
  if (const auto found = threads_.find({pid_, name.os_id, name.java_id}); found != threads_.end()) return found->second;
  if (const auto other = threads_.lower_bound({pid_, name.os_id, 0}); !is_virtual && other != threads_.end()) {
    const auto [pid, os_id, java_id] = other->first;
    if (pid == pid_ && os_id == name.os_id && (java_id == 0 || name.java_id == 0)) return other->second;
  }
  if (is_virtual && virtual_threads_ == kMostVirtualThreads) {
    shared_ = trace_.threads.thread(pid_, kFirstVirtualTid);
    if (trace_.catalog[shared_].name.empty()) trace_.catalog.edit(shared_).name = "other virtual threads";
    return shared_;
  }
  virtual_threads_ += is_virtual ? 1 : 0;
  return threads_[{pid_, name.os_id, name.java_id}] =
             trace_.catalog.add(Track{.process = trace_.threads.process(pid_),
                                      .tid = is_virtual ? saturating_add(kFirstVirtualTid, name.java_id) : name.os_id,
                                      .name = name.name});
}

TrackId Tracks::row_of_process(const Event& row) {
  constexpr const char* kLoads[] = {"jvmUser", "jvmSystem", "machineTotal"};
  const auto seat = static_cast<Seat>(row.track);
  if (seat == Seat::kProcess) return trace_.threads.process_track(pid_);
  const std::string lane = seat == Seat::kLane ? trace_.catalog[row.type].name : "";
  TrackId& known = others_[{pid_, row.track, lane}];
  if (known != TrackId::kNone) return known;
  Track track{.kind = TrackKind::kCounter, .process = trace_.threads.process(pid_)};
  if (seat == Seat::kLane) {
    track.kind = TrackKind::kLane;
    track.name = lane;
  } else if (seat == Seat::kHeapUsed) {
    track.name = "Heap used";
    track.unit = "bytes";
  } else {
    track.name = "CPU load";
    track.series = kLoads[index_of(seat) - index_of(Seat::kJvmUser)];
  }
  return known = trace_.catalog.add(std::move(track));
}

}  // namespace traceconv::jfr
