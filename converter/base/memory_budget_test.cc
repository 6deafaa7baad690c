#include "converter/base/memory_budget.h"

#include <gtest/gtest.h>

#include "converter/base/errors.h"

namespace traceconv {
namespace {

constexpr uint64_t kMiB = uint64_t{1} << 20;

TEST(MemoryBudget, ALargeDefaultDoesNotGrowTheSorter) {
  MemoryBudget budget(0, 1, 8192 * kMiB);
  budget.charge(4096 * kMiB, "names");
  EXPECT_EQ(budget.sorter_bytes(), 128 * kMiB / 3);
  EXPECT_EQ(budget.tasks_in_flight(16), 12U);
}

TEST(MemoryBudget, ASmallDefaultIsDividedAmongJobsTablesAndBuffers) {
  MemoryBudget budget(0, 4, 240 * kMiB);
  EXPECT_EQ(budget.sorter_bytes(), 20 * kMiB);
  EXPECT_EQ(budget.tasks_in_flight(16), 3U);
  budget.charge(30 * kMiB, "names");
  EXPECT_EQ(budget.sorter_bytes(), 10 * kMiB);
  EXPECT_THROW(budget.charge(31 * kMiB, "names"), MachineError);
}

TEST(MemoryBudget, TheUsersLimitBeatsTheDefault) {
  EXPECT_EQ(MemoryBudget(1200 * kMiB, 2, 64 * kMiB).sorter_bytes(), 200 * kMiB);
  EXPECT_EQ(MemoryBudget(1200 * kMiB, 2, 64 * kMiB).tasks_in_flight(16), 22U);
}

}  // namespace
}  // namespace traceconv
