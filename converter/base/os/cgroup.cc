#include "converter/base/os/cgroup.h"

#include <algorithm>
#include <cstdint>
#include <fstream>

namespace traceconv {
namespace {

constexpr int64_t kNoQuota = UINT32_MAX;

// "max" and -1 stand for no quota.
int64_t quota_of_group(const std::string& folder) {
  int64_t quota_us = 0;
  int64_t period_us = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota_us >> period_us)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota_us;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period_us;
  }
  return quota_us > 0 && period_us > 0 ? (quota_us - 1) / period_us + 1 : kNoQuota;
}

// Version 1 has a number near 2^63 for no limit.
constexpr int64_t kNoMemoryLimit = int64_t{1} << 62;

int64_t memory_of_group(const std::string& folder) {
  int64_t lowest = kNoMemoryLimit;
  // Above memory.high, a process is slowed almost to a halt.
  for (const char* file : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
    if (int64_t bytes = 0; std::ifstream(folder + file) >> bytes && bytes > 0) lowest = std::min(lowest, bytes);
  }
  return lowest;
}

int64_t lowest_limit(const std::string& root, const std::string& controller, int64_t (*of_group)(const std::string&)) {
  int64_t lowest = INT64_MAX;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, group;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, group);) {
    if (!controllers.empty() && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    const std::string mount = root + "/sys/fs/cgroup" + (controllers.empty() ? "" : "/" + controller);
    // A container may have its own group mounted as the top, so a folder that is missing does not end the search.
    lowest = std::min(lowest, of_group(mount));
    for (; group.size() > 1 && group.front() == '/'; group.erase(group.rfind('/')))
      lowest = std::min(lowest, of_group(mount + group));
  }
  return lowest;
}

}  // namespace

std::optional<unsigned> cpu_quota(const std::string& root) {
  const int64_t lowest = lowest_limit(root, "cpu", quota_of_group);
  return lowest < kNoQuota ? std::optional(static_cast<unsigned>(lowest)) : std::nullopt;
}

std::optional<uint64_t> memory_limit(const std::string& root) {
  const int64_t lowest = lowest_limit(root, "memory", memory_of_group);
  return lowest < kNoMemoryLimit ? std::optional<uint64_t>(lowest) : std::nullopt;
}

}  // namespace traceconv
