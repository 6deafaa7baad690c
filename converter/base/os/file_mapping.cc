#include "converter/base/os/file_mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <charconv>

#include "converter/base/errors.h"

namespace traceconv {

char* map_for_writing(const File& file, size_t size) {
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
  if (start == MAP_FAILED) throw errno_error(file.name(), "map");
  return static_cast<char*>(start);
}

void unmap(char* start, size_t size) { ::munmap(start, size); }

void drop_mapped_pages(char* start, size_t size) { ::madvise(start, size, MADV_DONTNEED); }

// The third number, in pages.
uint64_t MappedBytes::now() const {
  std::array<char, 128> text{};
  if (!statm_ || ::pread(statm_->descriptor(), text.data(), text.size() - 4, 0) <= 0) return 0;
  uint64_t pages = 0;
  const char* at = text.data();
  for (int number = 0; number < 3; ++number) at = std::from_chars(at, &text.back(), pages).ptr + 1;
  return pages * static_cast<uint64_t>(::sysconf(_SC_PAGESIZE));
}

}  // namespace traceconv
