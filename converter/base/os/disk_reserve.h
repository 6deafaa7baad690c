#pragma once

#include <cstdint>

#include "converter/base/os/file.h"

namespace traceconv {

// Allocates a growing file's blocks ahead of its writes. On ext4 that saves a third of their time, which would go to
// accounting for each page. Elsewhere it does nothing, as it may cost time or compression.
class DiskReserve {
 public:
  // Writes of this size, at multiples of it, get the page cache's large pages, and take half the time of others.
  static constexpr uint64_t kWriteSize = 128 << 10;

  DiskReserve() = default;
  explicit DiskReserve(const File& file);

  // Call it before writing up to `end`. A full disk is left for the write to find.
  void cover(const File& file, uint64_t end);
  // Gives back what lies beyond the file's end.
  void trim(const File& file) const;

 private:
  bool pays_ = false;
  uint64_t end_ = 0;
};

}  // namespace traceconv
