// Derives samples from V8's Profile, ProfileChunk and CpuProfile events.
#pragma once

#include <vector>

#include "converter/base/block_store.h"
#include "converter/ir/reader.h"
#include "readers/chrome_json/places.h"

namespace traceconv::chrome_json {

// The chunks of a profile add up in time order, which is not the file's, so they wait for its end.
class V8Profiles {
 public:
  V8Profiles(TraceBuilder& trace, Places& places);

  // Takes the values of a Notice::kProfile.
  void add(ValueReader& notice, int64_t base_ns);
  void finish();

 private:
  struct Piece {
    uint32_t profile;
    bool is_chunk;
    int64_t time_ns;
    TrackId thread;
    size_t data;  // In `data_`.
  };

  TraceBuilder& trace_;
  Places& places_;
  MemoryCharge charge_;
  BlockStore data_;
  StringIndex profiles_;  // By process and id.
  std::vector<Piece> pieces_;
};

}  // namespace traceconv::chrome_json
