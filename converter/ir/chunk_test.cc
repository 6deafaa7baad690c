#include "converter/ir/chunk.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace traceconv {
namespace {

TEST(Chunk, KeepsEachPartOfItsEventsWhileItGrows) {
  Chunk chunk;
  for (uint32_t i = 0; i < 5000; ++i) {
    const FrameId stack[] = {FrameId{i}, FrameId{7}};
    chunk.add({}, {stack, std::to_string(i), "fields", "attributes"});
  }
  for (uint32_t i = 0; i < 5000; ++i) {
    const Event& event = chunk.events[i];
    ASSERT_EQ(reinterpret_cast<uintptr_t>(event.data) % alignof(FrameId), 0U);
    ASSERT_TRUE(std::ranges::equal(event.stack(), std::vector{FrameId{i}, FrameId{7}}));
    ASSERT_EQ(event.name(), std::to_string(i));
    ASSERT_EQ(event.fields(), "fields");
    ASSERT_EQ(event.attributes(), "attributes");
  }
}

TEST(Chunk, HoldsBorrowedRowsBesideItsOwn) {
  auto lender = std::make_shared<Chunk>();
  Chunk chunk;
  chunk.add({}, {.name = "own"});
  chunk.events.push_back(lender->add({}, {.name = "lent"}));
  const std::weak_ptr<Chunk> lent = lender;
  chunk.borrow(std::move(lender));
  chunk.add({}, {.fields = std::string(100'000, 'x')});

  EXPECT_EQ(chunk.events[0].name(), "own");
  EXPECT_EQ(chunk.events[1].name(), "lent");
  EXPECT_FALSE(lent.expired());
  chunk.clear();
  EXPECT_TRUE(lent.expired());
}

TEST(Chunk, CutsAStackAtItsRootAndANameBetweenCharacters) {
  std::vector<FrameId> stack(kMaxStackDepth + 1, FrameId{1});
  stack.front() = FrameId{2};
  Chunk chunk;
  const Event& event = chunk.add({}, {.stack = stack, .name = std::string(kMaxNameSize - 1, 'a') + "é", .fields = "f"});
  EXPECT_EQ(event.stack().size(), kMaxStackDepth);
  EXPECT_EQ(event.stack().front(), FrameId{2});
  EXPECT_EQ(event.name().size(), kMaxNameSize - 1);
  EXPECT_EQ(event.fields(), "f");
  EXPECT_EQ(chunk.cut_stacks, 1U);
  EXPECT_EQ(chunk.cut_names, 1U);
}

TEST(Chunk, SortsByTimeAndKeepsTheOrderOfEqualTimes) {
  std::mt19937 random(1);
  for (const uint64_t count : {0, 1, 17, 33, 1000}) {
    Chunk chunk;
    std::vector<std::pair<int64_t, uint64_t>> expected, sorted;
    for (uint64_t i = 0; i < count; ++i) {
      expected.emplace_back(static_cast<int64_t>(random() % 20) - 10, i);
      chunk.add({.time_ns = expected.back().first, .value = i});
    }
    std::ranges::sort(expected);
    chunk.sort_by_time();
    for (const Event& event : chunk.events) sorted.emplace_back(event.time_ns, event.value);
    EXPECT_EQ(sorted, expected);
  }
}

TEST(Chunk, IsEmptyWhenItIsUsedAgain) {
  Chunk::create()->add({}, {.name = std::string(kMaxNameSize + 1, 'a')});
  const std::shared_ptr<Chunk> chunk = Chunk::create();
  EXPECT_GT(chunk->memory(), kMaxNameSize);
  EXPECT_EQ(chunk->bytes(), 0U);
  EXPECT_EQ(chunk->cut_names, 0U);
}

TEST(OwnedEvent, OutlivesItsChunkAndMoves) {
  Chunk chunk;
  OwnedEvent first(chunk.add({.time_ns = 5}, {.name = "first"}));
  chunk.clear();
  OwnedEvent second(chunk.add({}, {.name = "other"}));
  second = std::move(first);
  EXPECT_EQ(second->name(), "first");
  EXPECT_EQ(second->time_ns, 5);
}

}  // namespace
}  // namespace traceconv
