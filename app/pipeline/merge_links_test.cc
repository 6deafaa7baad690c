#include "app/pipeline/merge_links.h"

#include <gtest/gtest.h>

namespace traceconv {
namespace {

TEST(LinkCollector, FindsTheOpenFlowAmongManyThatEndInAnyOrder) {
  MemoryBudget budget(MemoryBudget::kSmallest);
  LinkCollector collector(budget);
  // More flows than the budget could hold at once. Each end comes before its start.
  for (uint64_t first = 0; first < 400'000; first += 1000) {
    Chunk chunk;
    for (uint64_t key = first; key < first + 1000; ++key) {
      chunk.add({.time_ns = 20, .value = key, .kind = Kind::kFlowEnd});
      chunk.add({.time_ns = 10, .value = key, .kind = Kind::kFlowStart});
      if (key == 7) chunk.add({.time_ns = 30, .value = key, .kind = Kind::kFlowStart});
    }
    collector.add(chunk);
  }
  const Links links = collector.take();
  ASSERT_EQ(links.open_flows.size(), 1U);
  EXPECT_EQ(links.open_flows.front().key, 7U);
  EXPECT_EQ(links.open_flows.front().since_ns, 30);
  EXPECT_FALSE(collector.take().has_flows);
}

}  // namespace
}  // namespace traceconv
