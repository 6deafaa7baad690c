// Derives samples from V8's Profile, ProfileChunk and CpuProfile events, which Chrome puts in JSON and Perfetto traces.
#pragma once

#include <vector>

#include "converter/base/block_store.h"
#include "converter/ir/reader.h"
#include "converter/ir/value.h"

namespace traceconv {

// The chunks of a profile add up in time order, which is not the file's, so they wait for its end.
class V8Events {
 public:
  V8Events(TraceBuilder& trace, const LossKind& unknown_frame, const LossKind& no_time);

  // `profile` is the same text for the events of one profile: their process and id. `data` is the arg of that name.
  void add(std::string_view name, std::string_view profile, TrackId thread, int64_t time_ns, const Value& data);
  // V8 states a profile's start on its own clock, which is `clock_ahead_ns` ahead of the trace's.
  void finish(int64_t clock_ahead_ns = 0);

 private:
  struct Piece {
    uint32_t profile;
    bool is_chunk;
    int64_t time_ns;
    TrackId thread;
    size_t data;  // In `data_`.
  };

  TraceBuilder& trace_;
  const LossKind& unknown_frame_;
  const LossKind& no_time_;
  MemoryCharge charge_;
  BlockStore data_;
  StringIndex profiles_;
  std::vector<Piece> pieces_;
};

}  // namespace traceconv
