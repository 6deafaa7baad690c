#include "converter/ir/thread_table.h"

#include <gtest/gtest.h>

#include "app/testing/harness.h"

namespace traceconv {
namespace {

TEST(ThreadTable, AThreadIsAPidAndATid) {
  test::Trace trace;
  ThreadTable threads(trace.catalog);
  const TrackId first = threads.thread(1, 7);
  const TrackId second = threads.thread(2, 7);
  EXPECT_NE(first, second);
  EXPECT_EQ(threads.thread(1, 7), first);
  EXPECT_EQ(threads.thread(7), second);
  EXPECT_EQ(trace.catalog[first].process, threads.process(1));
  EXPECT_EQ(trace.catalog[threads.process_track(1)].process, threads.process(1));
  EXPECT_EQ(threads.global_track(), threads.global_track());
  EXPECT_EQ(trace.catalog.track_limit(), 5U);
}

TEST(ThreadTable, ATidAloneMovesToItsProcessOnce) {
  test::Trace trace;
  ThreadTable threads(trace.catalog);
  const TrackId thread = threads.thread(7);
  const auto pid = [&] { return trace.catalog[trace.catalog[thread].process].pid; };
  EXPECT_EQ(pid(), 7);
  EXPECT_EQ(threads.thread(3, 7), thread);
  EXPECT_NE(threads.thread(4, 7), thread);
  EXPECT_EQ(pid(), 3);
}

TEST(ThreadTable, TwoInputsShareNothing) {
  test::Trace trace;
  ThreadTable first(trace.catalog), second(trace.catalog);
  EXPECT_NE(first.thread(1, 1), second.thread(1, 1));
  EXPECT_NE(first.process(1), second.process(1));
}

}  // namespace
}  // namespace traceconv
