#pragma once

#include <tsl/robin_map.h>

#include "converter/base/hash.h"
#include "converter/ir/ids.h"

namespace traceconv {

// A count for each frame. Most are small, and take one byte.
class FrameCounts {
 public:
  void add(FrameId frame) {
    if (++low_[frame] == 0) [[unlikely]]
      ++high_[frame];
  }
  void add(FrameId frame, uint32_t count) {
    uint8_t& low = low_[frame];
    const uint64_t sum = uint64_t{low} + count;
    low = static_cast<uint8_t>(sum);
    if (sum >> 8 != 0) high_[frame] += sum >> 8;
  }
  uint64_t operator[](FrameId frame) const {
    const uint8_t* low = low_.find(frame);
    const auto high = high_.find(frame);
    return (low != nullptr ? *low : 0) + (high != high_.end() ? high->second << 8 : 0);
  }
  [[gnu::always_inline]] void prefetch(FrameId frame) const { __builtin_prefetch(low_.find(frame)); }

  uint32_t size() const { return low_.size(); }  // One more than the highest id counted.
  size_t memory() const { return low_.memory() + high_.bucket_count() * 3 * sizeof(uint64_t); }

 private:
  IdMap<FrameId, uint8_t> low_;
  tsl::robin_map<FrameId, uint64_t, NumberHash> high_;
};

}  // namespace traceconv
