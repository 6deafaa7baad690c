#include "app/pipeline/stages/window.h"

#include <gtest/gtest.h>

#include "app/testing/stages.h"

namespace traceconv {
namespace {

// The trace starts at 100.
test::Lines in_window(test::StageTrace& trace, int64_t start_ns, std::optional<int64_t> end_ns, uint64_t dropped) {
  const Window::Edges edges{100 + start_ns, end_ns ? 100 + *end_ns : kInt64Max};
  uint64_t filtered = 0;
  Window window([&] { return edges; }, trace.workspace, filtered, trace);
  test::Lines lines = trace.through(window);
  EXPECT_EQ(filtered, dropped);
  return lines;
}

TEST(Window, HasItsStartButNotItsEnd) {
  test::StageTrace trace;
  for (const int64_t time_ns : {109, 110, 119, 120}) trace.emit(time_ns, Kind::kInstant, "x");
  EXPECT_EQ(in_window(trace, 10, 20, 2), (test::Lines{"110 instant x t1", "119 instant x t1"}));
}

TEST(Window, ClipsSlicesAndKeepsTheirNesting) {
  test::StageTrace trace;
  trace.emit(100, Kind::kBegin, "outer");
  trace.emit(101, Kind::kComplete, "early", 9);
  trace.emit(102, Kind::kComplete, "long", 50);
  trace.emit(103, Kind::kAsyncBegin, "request", 7);
  trace.emit(115, Kind::kBegin, "inner");
  trace.emit(130, Kind::kEnd, "inner");
  EXPECT_EQ(
      in_window(trace, 10, 20, 5),
      (test::Lines{"110 begin outer t1 *", "110 complete long +10 t1 *", "110 async_begin request t1 *",
                   "115 begin inner t1", "120 end inner t1 *", "120 async_end request t1 *", "120 end outer t1 *"}));
}

TEST(Window, RepeatsEachCountersValueAndEachCpusThread) {
  test::StageTrace trace;
  trace.emit(100, Kind::kCounter, "load", 3);
  trace.emit(101, Kind::kCounter, "load", 4);
  trace.emit_switch(102, 2, 3);
  trace.emit_switch(103, 3, 2);
  trace.catalog.edit(trace.thread(3)).is_idle = true;
  trace.emit(115, Kind::kInstant, "x");
  EXPECT_EQ(in_window(trace, 10, std::nullopt, 4),
            (test::Lines{"110 counter load +4 t1 *", "110 switch ?>t2 *", "115 instant x t1"}));
}

TEST(Window, AfterTheLastEventHasOnlyWhatIsKnownToReachIt) {
  test::StageTrace trace;
  trace.emit(100, Kind::kBegin, "unfinished");
  trace.emit(101, Kind::kComplete, "long", 14);
  EXPECT_EQ(in_window(trace, 10, 20, 2), (test::Lines{"110 complete long +5 t1 *"}));
}

}  // namespace
}  // namespace traceconv
