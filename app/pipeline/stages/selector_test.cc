#include "app/pipeline/stages/selector.h"

#include <gtest/gtest.h>

#include "app/testing/stages.h"

namespace traceconv {
namespace {

test::Lines selected(test::StageTrace& trace, const Selection& selection, uint64_t dropped) {
  uint64_t filtered = 0;
  Selector selector(trace.workspace, selection, filtered, trace);
  test::Lines lines = trace.through(selector);
  EXPECT_EQ(filtered, dropped);
  return lines;
}

TEST(Selector, AnEndFindsABeginThatIsNamedByItsType) {
  test::StageTrace trace;
  trace.emit(1, Kind::kBegin, "A");
  trace.emit(2, Kind::kBegin, "B");
  trace.emit(3, Kind::kEnd, "E", 0, {.name = "A"});
  trace.emit(9, Kind::kEnd, "E", 0, {.name = "B"});
  trace.options.events = {"A"};
  EXPECT_EQ(selected(trace, {}, 2), (test::Lines{"1 begin A t1", "3 end A t1"}));
}

TEST(Selector, AnAsyncEndGoesTheWayOfItsBegin) {
  test::StageTrace trace;
  trace.emit(1, Kind::kAsyncBegin, "ours", 7);
  trace.emit(2, Kind::kAsyncBegin, "theirs", 8).track = trace.thread(2);
  trace.emit(3, Kind::kAsyncEnd, "ours", 7).track = trace.thread(2);
  trace.emit(4, Kind::kAsyncEnd, "theirs", 8);
  EXPECT_EQ(selected(trace, {.tids = {1}}, 2), (test::Lines{"1 async_begin ours t1", "3 async_end ours t1"}));
}

TEST(Selector, ChoosesAProcessByNumberOrName) {
  test::StageTrace trace;
  const char* const names[] = {"/bin/work", "a-very-long-nam", "workshop", "numbered"};
  for (int64_t i = 0; i < 4; ++i) {
    const TrackId thread = trace.thread(10 + i, 10 + i);
    trace.catalog.edit(trace.catalog[thread].process).name = names[i];
    trace.emit(i, Kind::kInstant, "x").track = thread;
  }
  EXPECT_EQ(selected(trace, {.pids = {13}, .processes = {"work", "a-very-long-name"}}, 1),
            (test::Lines{"0 instant x t10", "1 instant x t11", "3 instant x t13"}));
}

TEST(Selector, TheOtherSideOfASwitchBecomesUnknown) {
  test::StageTrace trace;
  trace.emit_switch(1, 2, 1);
  trace.emit_switch(2, 1, 3);
  trace.emit_switch(3, 3, 2);
  EXPECT_EQ(selected(trace, {.tids = {1}}, 2), (test::Lines{"1 switch ?>t1 *", "2 switch t1>?"}));
}

TEST(Selector, KeptRowsBorrowTheirData) {
  test::StageTrace trace;
  const Selection selection{.tids = {1}};
  const char* data = trace.emit(1, Kind::kInstant, "x", 0, {.name = "kept"}).data;
  uint64_t filtered = 0;
  Selector(trace.workspace, selection, filtered, trace).add(trace.chunk);
  EXPECT_EQ(static_cast<const void*>(trace.passed.at(0).data), data);
}

}  // namespace
}  // namespace traceconv
