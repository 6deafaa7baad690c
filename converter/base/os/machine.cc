#include "converter/base/os/machine.h"

#include <linux/magic.h>
#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>

#include "converter/base/os/address_space.h"
#include "converter/base/os/cgroup.h"

namespace traceconv {
namespace {

uint64_t installed_memory() {
  return static_cast<uint64_t>(::sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(::sysconf(_SC_PAGESIZE));
}

uint64_t container_memory() {
  static const uint64_t limit = memory_limit().value_or(UINT64_MAX);
  return limit;
}

}  // namespace

unsigned available_cores() {
  static const std::optional<unsigned> quota = cpu_quota();
  cpu_set_t cores;
  const unsigned allowed = ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return threads_that_fit(std::min(allowed, quota.value_or(allowed)));
}

uint64_t machine_memory() { return std::min(installed_memory(), container_memory()); }

// A machine has other work too. A container is ours, but the program and symbol files are outside the budget.
uint64_t default_memory_budget() { return std::min(installed_memory() / 2, container_memory() / 3 * 2); }

uint64_t open_file_limit() {
  rlimit limit{};
  return ::getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

uint64_t free_disk_space(const File& file) {
  struct statfs system {};
  if (::fstatfs(file.descriptor(), &system) != 0 || system.f_type == TMPFS_MAGIC) return 0;
  return system.f_bavail * system.f_bsize;
}

void trim_heap() {
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}

void prefer_huge_pages(void* start, size_t size) { ::madvise(start, size, MADV_HUGEPAGE); }

}  // namespace traceconv
