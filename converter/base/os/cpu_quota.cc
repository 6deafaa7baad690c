#include "converter/base/os/cpu_quota.h"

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

// A container may have its own group mounted as the top, so a folder that is missing does not end the search.
int64_t lowest_quota(const std::string& mount, std::string group) {
  int64_t lowest = quota_of_group(mount);
  for (; group.size() > 1 && group.front() == '/'; group.erase(group.rfind('/'))) {
    lowest = std::min(lowest, quota_of_group(mount + group));
  }
  return lowest;
}

}  // namespace

std::optional<unsigned> cpu_quota(const std::string& root) {
  int64_t lowest = kNoQuota;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, group;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, group);) {
    if (controllers.empty()) {
      lowest = std::min(lowest, lowest_quota(root + "/sys/fs/cgroup", group));
    } else if (("," + controllers + ",").find(",cpu,") != std::string::npos) {
      lowest = std::min(lowest, lowest_quota(root + "/sys/fs/cgroup/cpu", group));
    }
  }
  return lowest < kNoQuota ? std::optional(static_cast<unsigned>(lowest)) : std::nullopt;
}

}  // namespace traceconv
