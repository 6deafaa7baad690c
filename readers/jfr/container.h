// A recording is a series of chunks that each stand alone, and a chunk is a header and records.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "converter/base/byte_cursor.h"
#include "converter/base/input.h"
#include "converter/ir/losses.h"

namespace traceconv::jfr {

constexpr std::string_view kMagic{"FLR\0", 4};

// Bytes of the input.
struct Extent {
  uint64_t begin = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - begin; }
};

// Each chunk has its own.
struct TickClock {
  int64_t start_ns = 0;
  int64_t start_ticks = 0;
  int64_t ticks_per_second = 1;

  int64_t span_ns(int64_t ticks) const;
  int64_t time_ns(int64_t ticks) const { return saturating_add(start_ns, span_ns(saturating_sub(ticks, start_ticks))); }
};

struct ChunkHeader {
  Extent records;
  uint64_t last_checkpoint = 0;  // Offsets in the input, or 0 if they are not among the records.
  uint64_t metadata = 0;
  TickClock clock;
  bool is_cut = false;  // The input ends before the chunk does.
};

// Throws if the input does not start with a chunk that can be read.
std::vector<ChunkHeader> find_chunks(const Input& input, Losses& losses);

// Reads ahead in one extent, so that no chunk or checkpoint has to fit into memory.
class Window {
 public:
  static constexpr uint64_t kReadAhead = 256 << 10;

  Window(const Input& input, Extent extent) : input_(input), end_(extent.end) {}

  // From `offset` on: at least `size` bytes, unless the extent ends before. Valid until the next call.
  ByteCursor at(uint64_t offset, uint64_t size) {
    const uint64_t held_end = start_ + bytes_.size();
    if (offset < start_ || offset > held_end || (offset + size > held_end && held_end != end_)) [[unlikely]]
      fill(offset, size);
    return {{bytes_.data() + (offset - start_), bytes_.size() - (offset - start_)}, input_.place(offset)};
  }

 private:
  void fill(uint64_t offset, uint64_t size);

  const Input& input_;
  uint64_t end_;
  uint64_t start_ = 0;
  Buffer bytes_;
};

}  // namespace traceconv::jfr
