#include "converter/analysis/slices/slice_table.h"

#include <gtest/gtest.h>

#include <string>

#include "app/testing/harness.h"

namespace traceconv {
namespace {

class SliceTableTest : public testing::Test {
 protected:
  static constexpr int kMaxOpen = SliceTable<int>::kMaxOpen;

  // `place` is both the track and the async key.
  Event event(Kind kind, std::string_view name, uint32_t place = 1, const char* type = "slice") {
    trace_.add({.value = place,
                .type = trace_.catalog.intern(RecordType{.name = type}),
                .track = TrackId{place},
                .kind = kind},
               {.name = name});
    return trace_.chunk->events.back();
  }
  // The number that was begun, with a "!" if it was not the innermost.
  std::string end(const Event& event) {
    const auto closed = table_.end(event);
    return !closed ? "none" : std::to_string(closed->slice) + (closed->was_innermost ? "" : "!");
  }

  test::Trace trace_;
  SliceTable<int> table_{trace_.workspace};
};

TEST_F(SliceTableTest, CallsANamelessBeginByItsType) {
  table_.begin(event(Kind::kBegin, "", 1, "A"), 1);
  table_.begin(event(Kind::kBegin, "", 1, "B"), 2);
  EXPECT_EQ(end(event(Kind::kEnd, "A")), "1!");
  EXPECT_EQ(end(event(Kind::kEnd, "B")), "2");
}

TEST_F(SliceTableTest, ClosesTheInnermostOfTheNameOrElseTheInnermost) {
  for (int number = 0; const char* name : {"a", "a", "b", "c", "d"}) table_.begin(event(Kind::kBegin, name), ++number);
  EXPECT_EQ(end(event(Kind::kEnd, "", 1, "a")), "5");
  EXPECT_EQ(end(event(Kind::kEnd, "unknown")), "4");
  EXPECT_EQ(end(event(Kind::kEnd, "a")), "2!");
  EXPECT_EQ(*table_.innermost(event(Kind::kComplete, "x")), 3);
}

TEST_F(SliceTableTest, KeepsTracksAndKeysApart) {
  table_.begin(event(Kind::kBegin, "a", 1), 1);
  table_.begin(event(Kind::kAsyncBegin, "a", 1), 2);
  EXPECT_EQ(end(event(Kind::kEnd, "a", 2)), "none");
  EXPECT_EQ(end(event(Kind::kAsyncEnd, "a", 2)), "none");
  EXPECT_EQ(*table_.innermost(event(Kind::kAsyncInstant, "", 1)), 2);
  Event elsewhere = event(Kind::kAsyncEnd, "a", 1);
  elsewhere.track = TrackId{2};
  EXPECT_EQ(end(elsewhere), "2");
  EXPECT_EQ(table_.innermost(elsewhere), nullptr);
  EXPECT_EQ(end(event(Kind::kEnd, "a", 1)), "1");
}

TEST_F(SliceTableTest, CountsTheOuterHalfThatAFullTrackForgets) {
  const Event begin = event(Kind::kBegin, "");
  for (int number = 0; number <= kMaxOpen; ++number) table_.begin(begin, number);
  EXPECT_EQ(trace_.loss_counts(), "slices.forgotten_begin=65536");
  EXPECT_EQ(table_.open(begin).front().slice, kMaxOpen / 2);
}

TEST_F(SliceTableTest, CountsTheAsyncSlicesThatItForgets) {
  Event begin = event(Kind::kAsyncBegin, "");
  for (int number = 0; number <= kMaxOpen; ++number) {
    begin.value = number;
    table_.begin(begin, number);
  }
  EXPECT_EQ(trace_.loss_counts(), "slices.forgotten_begin=131072");
  EXPECT_EQ(*table_.innermost(begin), kMaxOpen);
  EXPECT_EQ(end(event(Kind::kAsyncEnd, "", 7)), "none");
}

TEST_F(SliceTableTest, ChargesTheBudgetWhileASliceIsOpen) {
  struct Large {
    static size_t heap_bytes() { return MemoryBudget::kSmallest * 3 / 5; }
  };
  MemoryBudget budget(MemoryBudget::kSmallest);
  const Workspace& shared = trace_.workspace;
  SliceTable<Large> table({shared.options, shared.catalog, shared.losses, shared.pool, budget});
  table.begin(event(Kind::kBegin, "a"), {});
  table.end(event(Kind::kEnd, "a"));
  table.begin(event(Kind::kBegin, "a"), {});
  EXPECT_THROW(table.begin(event(Kind::kBegin, "b"), {}), MachineError);
}

}  // namespace
}  // namespace traceconv
