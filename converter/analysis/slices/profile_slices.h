#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "converter/analysis/slices/shown_names.h"

namespace traceconv {

// Gives slices the names that a profile adds them up by, and makes clang's headers slices of their thread.
//
// clang's parser looks one token ahead, so a slice in which it parses may run into the next header, or out of its own.
// That is why clang 19 writes headers as async slices. Here such a slice ends at the header's edge, so that no time
// counts twice. Its batch waits until that is known.
class ProfileSlices {
 public:
  explicit ProfileSlices(const Catalog& catalog) : catalog_(catalog), names_(catalog) {}

  // For most traces, `take` gets the batch itself.
  template <typename Take>
  void add(const ChunkPtr& batch, Take take) {
    if (!names_.has_rules()) return take(batch);
    hold(*batch);
    while (const ChunkPtr ready = release(batch->events.back().time_ns)) take(ready);
  }
  template <typename Take>
  void finish(Take take) {
    while (const ChunkPtr ready = release(kInt64Max)) take(ready);
  }

 private:
  static constexpr size_t kMaxHeld = 16;

  struct Held {
    std::shared_ptr<Chunk> events;
    int64_t parsing_until_ns = kInt64Min;
  };
  struct Open {
    int64_t start_ns;
    Event* parsing;  // Null for a header.
    uint64_t batch;  // Which `parsing` points into.
  };

  void hold(const Chunk& batch);
  void follow(Event& event);
  void end_parsing(std::vector<Open>& open, int64_t now_ns);
  ChunkPtr release(int64_t now_ns);

  const Catalog& catalog_;
  ProfileNames names_;
  std::deque<Held> held_;
  uint64_t released_ = 0;
  IdMap<TrackId, std::vector<Open>> open_;  // In order of start.
};

}  // namespace traceconv
