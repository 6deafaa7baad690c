#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <map>
#include <tuple>

#include "converter/ir/reader.h"
#include "readers/jfr/open_chunk.h"

namespace traceconv::jfr {

// Only the ordered thread may add tracks, so workers put one of these into a row, and Tracks replaces it.
enum class Seat : uint32_t { kProcess, kLane, kJvmUser, kJvmSystem, kMachineTotal, kHeapUsed, kFirstThread };

inline TrackId as_track(Seat seat, uint32_t offset = 0) { return TrackId{static_cast<uint32_t>(seat) + offset}; }

class Tracks {
 public:
  explicit Tracks(TraceBuilder& trace) : trace_(trace) {}

  // Before any row is placed.
  void add_process(const Jvm& jvm);
  void place(const OpenChunk& chunk, Chunk& rows);

 private:
  TrackId thread(const ThreadName& name);
  TrackId row_of_process(const Event& row);

  TraceBuilder& trace_;
  const ChunkSurvey* chunk_ = nullptr;
  int64_t pid_ = 0;
  tsl::robin_map<TrackId, TrackId, NumberHash> seats_;                   // Of this chunk's threads.
  std::map<std::tuple<int64_t, int64_t, int64_t>, TrackId> threads_;     // By pid, the system's id and Java's.
  std::map<std::tuple<int64_t, TrackId, std::string>, TrackId> others_;  // By pid, seat and a lane's name.
  size_t virtual_threads_ = 0;
  TrackId shared_ = TrackId::kNone;
};

}  // namespace traceconv::jfr
