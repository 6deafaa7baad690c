#include "app/pipeline/stages/merge_processes.h"

#include <gtest/gtest.h>

#include "app/testing/stages.h"

namespace traceconv {
namespace {

// Each host records pid 7 on two CPUs, and switches from its thread 7 to its thread 8 on CPU 1.
test::Lines merged_hosts(test::StageTrace& trace, const std::vector<std::string>& hosts) {
  std::vector<Source> sources;
  for (const std::string& host : hosts) {
    ThreadTable threads(trace.catalog);
    const Switch change{.next = threads.thread(7, 8)};
    Event& event = trace.emit(5, Kind::kSwitch, "sched_switch", std::bit_cast<uint64_t>(change));
    event.track = threads.thread(7, 7);
    event.cpu = 1;
    Source& source = sources.emplace_back();
    source.first_part = static_cast<uint32_t>(sources.size() - 1);
    source.info.hostname = host;
    source.info.cpu_count = 2;
    source.span = {0, 10};
    source.process_limit = trace.catalog.process_limit();
    source.track_limit = trace.catalog.track_limit();
  }
  ProcessMerge merge(false, trace);
  merge.plan(trace.workspace, sources, false);
  return trace.through(merge);
}

TEST(ProcessMerge, OneMachineHasEachThreadOnce) {
  test::StageTrace trace;
  EXPECT_EQ(merged_hosts(trace, {"a", "a"}), (test::Lines{"5 switch t7>t8", "5 switch t7>t8"}));
  EXPECT_EQ(trace.passed[0].track, trace.passed[1].track);
  EXPECT_EQ(trace.passed[1].cpu, 1);
  EXPECT_EQ(trace.loss_counts(), "");
}

TEST(ProcessMerge, AnotherMachineGetsOtherNumbers) {
  test::StageTrace trace;
  EXPECT_EQ(merged_hosts(trace, {"a", "b"}), (test::Lines{"5 switch t7>t8", "5 switch t10000007>t10000008"}));
  EXPECT_EQ(trace.catalog[trace.catalog[trace.passed[1].track].process].pid, 10'000'007);
  EXPECT_EQ(trace.passed[1].cpu, 3);
  EXPECT_EQ(trace.catalog.info.cpu_count, 4U);
  EXPECT_EQ(trace.lost("merge.renumbered"), 1U);
}

}  // namespace
}  // namespace traceconv
