#include "app/batch/file_state.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>

#include "converter/base/os/file.h"

namespace traceconv::batch {

std::string with_file_state(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 ? fmt::format("{}@{}:{}", path, status.st_size, modified_ns(status)) : path;
}

uint32_t checksum(std::string_view bytes, uint32_t earlier) {
  return crc32_z(earlier, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

uint32_t checksum_of_ends(const std::string& path) {
  constexpr uint64_t kEnd = 64 << 10;
  const std::optional<File> file = File::open_regular(path);
  if (!file) return 0;
  const uint64_t size = file->size();
  const uint64_t head = std::min(size, kEnd);
  const uint64_t tail = std::min(size - head, kEnd);
  std::string bytes(head + tail, '\0');
  file->read_at(0, bytes.data(), head);
  file->read_at(size - tail, bytes.data() + head, tail);
  return checksum(bytes);
}

}  // namespace traceconv::batch
