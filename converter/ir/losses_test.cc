#include "converter/ir/losses.h"

#include <gtest/gtest.h>

namespace traceconv {
namespace {

constexpr LossKind kDropped{"ticks.dropped", "dropped records"};
constexpr LossKind kCut{"ticks.cut", "the file is cut short", Severity::kDamage};

TEST(Losses, AreListedByIdWithTheirSums) {
  Losses losses;
  losses.add(kCut, 0);
  EXPECT_TRUE(losses.list().empty());
  losses.add(kDropped, UINT64_MAX);
  losses.add(kDropped);
  losses.add(kCut, 2);
  losses.add(kCut);

  const std::vector<Loss> list = losses.list();
  ASSERT_EQ(list.size(), 2U);
  EXPECT_EQ(list[0].id, "ticks.cut");
  EXPECT_EQ(list[0].severity, Severity::kDamage);
  EXPECT_EQ(list[0].count, 3U);
  EXPECT_EQ(list[1].count, UINT64_MAX);
}

TEST(Losses, KeepTheSameNamesAndCauseInAnyOrder) {
  constexpr uint64_t kNames = Losses::kMaxNames + 50;
  for (const bool backwards : {false, true}) {
    Losses losses;
    for (uint64_t i = 0; i < kNames; ++i) {
      const uint64_t number = 1000 + (backwards ? kNames - 1 - i : i);
      losses.add_named(kDropped, std::to_string(number), 2);
      losses.add(kDropped, Place{"t", number}, 1, "at " + std::to_string(number));
    }
    const Loss loss = losses.list().at(0);
    EXPECT_EQ(loss.count, 3 * kNames);
    EXPECT_EQ(loss.first_offset, 1000U);
    EXPECT_EQ(loss.first_cause, "at 1000");
    EXPECT_EQ(loss.by_name.size(), Losses::kMaxNames);
    EXPECT_EQ(loss.by_name.rbegin()->first, std::to_string(999 + Losses::kMaxNames));
  }
}

TEST(Losses, MoveToAnotherListWithTheirDetails) {
  Losses all, window;
  all.add_named(kDropped, "a", 1, Place{"t", 90});
  window.add_named(kDropped, "a", 2, Place{"t", 10});
  all.take(window);

  EXPECT_TRUE(window.list().empty());
  const Loss loss = all.list().at(0);
  EXPECT_EQ(loss.count, 3U);
  EXPECT_EQ(loss.by_name.at("a"), 3U);
  EXPECT_EQ(loss.first_offset, 10U);
}

}  // namespace
}  // namespace traceconv
