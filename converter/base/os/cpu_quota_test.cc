#include "converter/base/os/cpu_quota.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>

namespace traceconv {
namespace {

// `files` are below /sys/fs/cgroup.
std::optional<unsigned> quota_with(const std::string& own_groups, const std::map<std::string, std::string>& files) {
  const std::filesystem::path root = testing::TempDir() + "cpu-quota-" + std::to_string(::getpid());
  const auto create = [](const std::filesystem::path& path, const std::string& text) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  };
  create(root / "proc/self/cgroup", own_groups);
  for (const auto& [name, text] : files) create(root / "sys/fs/cgroup" / name, text);
  const std::optional<unsigned> quota = cpu_quota(root);
  std::filesystem::remove_all(root);
  return quota;
}

TEST(CpuQuota, IsTheLowestOnTheWayUpRoundedUp) {
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "200000 100000\n"}}), 2);
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "10000 100000\n"}}), 1);
  EXPECT_EQ(quota_with("0::/pods/a:b/job\n", {{"pods/cpu.max", "800000 100000\n"},
                                              {"pods/a:b/cpu.max", "250000 100000\n"},
                                              {"pods/a:b/job/cpu.max", "max 100000\n"}}),
            3);
}

TEST(CpuQuota, IsFoundInVersionOneWithTheGroupMountedAsTheTop) {
  const std::map<std::string, std::string> files{{"cpu/cpu.cfs_quota_us", "400000\n"},
                                                 {"cpu/cpu.cfs_period_us", "100000\n"}};
  EXPECT_EQ(quota_with("5:cpuset:/x\n4:cpu,cpuacct:/docker/1f\n0::/\n", files), 4);
  EXPECT_EQ(quota_with("5:cpuset:/x\n", files), std::nullopt);
}

TEST(CpuQuota, IsAbsentWhenUnlimitedOrUnreadable) {
  for (const char* text : {"max 100000\n", "", "100000\n", "100000 0\n", "-1 100000\n", "9223372036854775807 1\n"})
    EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", text}}), std::nullopt) << text;
  EXPECT_EQ(quota_with("1:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}),
            std::nullopt);
  EXPECT_EQ(quota_with("nonsense", {}), std::nullopt);
}

}  // namespace
}  // namespace traceconv
