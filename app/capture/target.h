// Reads the memory of a live target through its GDB server, and leaves the target as it was. It never writes memory.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "app/capture/connection.h"

namespace traceconv::capture {

struct MemoryRange {
  uint64_t address = 0;
  uint64_t physical_address = 0;  // Tried in QEMU's physical mode, if `address` gives only zeros or an error there.
  uint64_t size = 0;
  uint64_t optional_size = 0;  // Bytes after those, which are left out if they cannot be read.
};

struct CaptureOptions {
  Patience patience;
  bool always_detach = false;  // For a server that halts the target without saying so.
  // Told what could not be put back, also when the capture fails.
  std::function<void(const std::string&)> warn;
};

// Throws InputError if the server refuses, and otherwise what Connection throws.
std::string read_target_memory(const Server& server, const MemoryRange& range, const CaptureOptions& options);

}  // namespace traceconv::capture
