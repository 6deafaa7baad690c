#include "converter/base/os/disk_reserve.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "converter/base/errors.h"

namespace traceconv {

DiskReserve::DiskReserve(const File& file) {
  struct statfs system {};
  pays_ = ::fstatfs(file.descriptor(), &system) == 0 && system.f_type == EXT4_SUPER_MAGIC;
}

void DiskReserve::cover(const File& file, uint64_t end) {
  constexpr uint64_t kSmallFile = 1 << 20;
  constexpr uint64_t kLongestLead = 32 << 20;
  if (!pays_ || end <= std::max(end_, kSmallFile)) return;
  const uint64_t start = std::exchange(end_, end + std::min(end, kLongestLead));
  pays_ = ::fallocate(file.descriptor(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(start),
                      static_cast<off_t>(end_ - start)) == 0;
}

void DiskReserve::trim(const File& file) const {
  if (end_ != 0 && ::ftruncate(file.descriptor(), static_cast<off_t>(file.size())) != 0)
    throw errno_error(file.name(), "write");
}

}  // namespace traceconv
