#include "converter/base/os/cgroup.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>

namespace traceconv {
namespace {

// `files` are below /sys/fs/cgroup.
template <typename Read>
auto with_groups(Read read, const std::string& own_groups, const std::map<std::string, std::string>& files) {
  const std::filesystem::path root = testing::TempDir() + "cpu-quota-" + std::to_string(::getpid());
  const auto create = [](const std::filesystem::path& path, const std::string& text) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  };
  create(root / "proc/self/cgroup", own_groups);
  for (const auto& [name, text] : files) create(root / "sys/fs/cgroup" / name, text);
  const auto limit = read(root);
  std::filesystem::remove_all(root);
  return limit;
}

std::optional<unsigned> quota_with(const std::string& own_groups, const std::map<std::string, std::string>& files) {
  return with_groups(cpu_quota, own_groups, files);
}

TEST(MemoryLimit, IsTheLowestOnTheWayUpInBothVersions) {
  const struct {
    const char* own_groups;
    std::map<std::string, std::string> files;
    std::optional<uint64_t> limit;
  } cases[] = {
      {"0::/\n", {{"memory.max", "268435456\n"}, {"memory.high", "max\n"}}, 268435456},
      {"0::/\n", {{"memory.max", "9000000000\n"}, {"memory.high", "8000000000\n"}}, 8000000000},
      {"0::/pod/job\n", {{"pod/memory.max", "1000\n"}, {"pod/job/memory.max", "2000\n"}}, 1000},
      {"0::/pod/job\n", {{"pod/other/memory.max", "1000\n"}, {"pod/job/memory.max", "max\n"}}, std::nullopt},
      {"7:memory:/docker/1f\n0::/\n", {{"memory/memory.limit_in_bytes", "5000\n"}}, 5000},
      {"7:memory:/slurm/job\n", {{"memory/slurm/job/memory.limit_in_bytes", "6000\n"}}, 6000},
      {"7:memory:/\n", {{"memory/memory.limit_in_bytes", "9223372036854771712\n"}}, std::nullopt},
      {"7:cpu:/\n", {{"memory/memory.limit_in_bytes", "5000\n"}}, std::nullopt},
      {"0::/\n", {{"memory.max", ""}}, std::nullopt},
  };
  for (const auto& c : cases) EXPECT_EQ(with_groups(memory_limit, c.own_groups, c.files), c.limit) << c.own_groups;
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
