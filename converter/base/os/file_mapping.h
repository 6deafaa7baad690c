// Files as memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "converter/base/os/file.h"

namespace traceconv {

// Stores go to the file, and the mapping outlives its descriptor. Throws MachineError.
char* map_for_writing(const File& file, size_t size);
void unmap(char* start, size_t size);

// Takes the pages of such a mapping out of the process. Their contents stay, so other threads may go on using it.
void drop_mapped_pages(char* start, size_t size);

// Tells how many bytes of mapped files, the program's own among them, are in this process's memory.
class MappedBytes {
 public:
  // 0 if the kernel does not tell.
  uint64_t now() const;

 private:
  std::optional<File> statm_ = File::open_regular("/proc/self/statm");
};

}  // namespace traceconv
