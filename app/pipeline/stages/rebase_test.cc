#include "app/pipeline/stages/rebase.h"

#include <gtest/gtest.h>

#include "app/testing/stages.h"

namespace traceconv {
namespace {

TEST(Rebase, MovesEventsAndLifetimesAndKeepsTheClocksTrue) {
  test::StageTrace trace;
  trace.emit(100, Kind::kComplete, "first", 5);
  trace.emit(130, Kind::kInstant, "second");
  const ProcessId id = trace.catalog.add(Process{.start_ns = 90, .mappings = {{120, MappingId::kNone}}});
  trace.catalog.info.clocks = {{Clock::kRealtime, 5000}};

  Rebase rebase(trace.catalog, trace);
  EXPECT_EQ(trace.through(rebase), (test::Lines{"0 complete first +5 t1", "30 instant second t1"}));
  EXPECT_EQ(trace.catalog[id].start_ns, -10);
  EXPECT_EQ(trace.catalog[id].mappings.front().time_ns, 20);
  EXPECT_EQ(trace.catalog.info.offset_to(Clock::kRealtime), 5100);
}

}  // namespace
}  // namespace traceconv
