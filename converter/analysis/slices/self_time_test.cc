#include "converter/analysis/slices/self_time.h"

#include <gtest/gtest.h>

#include <map>

#include "app/testing/harness.h"
#include "converter/analysis/slices/slice_names.h"

namespace traceconv {
namespace {

struct SliceRow {
  Kind kind;
  const char* name;
  int64_t time_ns;
  uint64_t value = 0;
  uint32_t track = 1;
  uint8_t flags = 0;
};

SliceRow whole(const char* name, int64_t start_ns, int64_t end_ns, uint32_t track = 1) {
  return {Kind::kComplete, name, start_ns, static_cast<uint64_t>(end_ns - start_ns), track};
}
SliceRow opens(const char* name, int64_t time_ns) { return {Kind::kBegin, name, time_ns}; }
SliceRow closes(const char* name, int64_t time_ns) { return {Kind::kEnd, name, time_ns}; }

// "a=1 a;b=2", then any losses. Fails the test unless the slices come out in time order, and in step with the events.
std::string self_times(const std::vector<SliceRow>& rows) {
  test::Trace trace;
  const TypeId type = trace.catalog.intern(RecordType{.source_name = "slice"});
  for (const SliceRow& row : rows) {
    trace.add({.time_ns = row.time_ns,
               .value = row.value,
               .type = type,
               .track = TrackId{row.track},
               .kind = row.kind,
               .flags = row.flags},
              {.name = row.name});
  }
  std::map<SliceStackId, int64_t> by_stack;
  int64_t now_ns = kInt64Min;
  SelfTime self_time(trace.workspace, "t", [&](const SelfTime::Slice& slice) {
    EXPECT_GE(slice.end_ns, std::exchange(now_ns, slice.end_ns));
    by_stack[slice.stack] += slice.self_ns;
  });
  SliceNames names(trace.workspace);
  for (const Event& event : trace.chunk->events) {
    self_time.add(event, names.of(event));
    EXPECT_GE(event.time_ns, std::exchange(now_ns, event.time_ns));
  }
  self_time.finish();

  const SliceStacks& stacks = self_time.stacks();
  std::map<std::string, int64_t> by_names;
  for (const auto& [leaf, time_ns] : by_stack) {
    std::string names;
    for (SliceStackId stack = leaf; stack != SliceStackId::kEmpty; stack = stacks[stack].parent) {
      names.insert(0, std::string(trace.catalog[stacks[stack].name]) + (stack == leaf ? "" : ";"));
    }
    by_names[names] = time_ns;
  }
  std::string text;
  for (const auto& [names, time_ns] : by_names)
    text += (text.empty() ? "" : " ") + names + "=" + std::to_string(time_ns);
  return trace.loss_counts().empty() ? text : text + " | " + trace.loss_counts();
}

TEST(SelfTime, GivesEachSliceItsTimeWithoutChildren) {
  const struct {
    const char* name;
    std::vector<SliceRow> rows;
    const char* times;
  } cases[] = {
      {"nested", {whole("a", 0, 10), whole("b", 2, 5), whole("b", 5, 7)}, "a=5 a;b=5"},
      {"child first", {whole("c", 0, 2), whole("b", 0, 5), whole("a", 0, 10)}, "a=5 a;b=3 a;b;c=2"},
      {"identical", {whole("a", 0, 5), whole("b", 0, 5)}, "a=0 a;b=5"},
      {"back to back", {whole("a", 0, 5), whole("b", 5, 9)}, "a=5 b=4"},
      {"no length", {whole("z", 0, 0), whole("a", 0, 5), whole("z", 2, 2)}, "a=5 a;z=0"},
      {"other tracks", {whole("a", 0, 9), whole("b", 0, 5, 2), whole("c", 1, 2)}, "a=8 a;c=1 b=5"},
      {"overlap", {whole("a", 0, 10), whole("b", 5, 15), whole("c", 11, 12)}, "a=10 b=9 b;c=1"},
      {"overlap in a parent", {whole("p", 0, 20), whole("a", 1, 11), whole("b", 6, 16)}, "p=5 p;a=10 p;b=10"},
      {"pairs", {opens("a", 0), opens("b", 1), closes("", 4), closes("", 9)}, "a=6 a;b=3"},
      {"pairs of no length",
       {opens("a", 3), opens("b", 3), closes("", 3), closes("", 3), whole("c", 3, 4)},
       "a=0 a;b=0 c=1"},
      {"interleaved pairs", {opens("a", 0), opens("b", 4), closes("a", 10), closes("b", 15)}, "a=10 b=11"},
      {"parent's end first", {opens("a", 0), opens("b", 4), closes("a", 9), closes("b", 9)}, "a=4 a;b=5"},
      {"pair ends with its parent", {whole("a", 0, 9), opens("b", 4), closes("", 9)}, "a=4 a;b=5"},
      {"pair outlives a slice", {whole("a", 0, 9), opens("b", 4), closes("", 12)}, "a=9 b=8"},
      {"start before an end", {opens("a", 0), whole("b", 5, 9), closes("", 5)}, "a=5 b=4"},
      {"pair is the shorter", {opens("b", 0), whole("a", 0, 9), closes("", 4)}, "a=5 a;b=4"},
      {"pair is the longer", {whole("b", 0, 4), opens("a", 0), closes("", 9)}, "a=5 a;b=4"},
      {"stray end", {whole("a", 0, 9), closes("", 4)}, "a=9 | t.unmatched_end=1"},
      {"never ends", {opens("a", 0), whole("b", 2, 9, 2)}, "a=9 b=7 | t.unfinished_slice=1"},
      {"lost end",
       {opens("f", 0), opens("d", 1), closes("f", 10), opens("f", 12), opens("d", 13), closes("d", 17),
        closes("f", 22)},
       "d=0 f=16 f;d=4 | t.unfinished_slice=1"},
      {"lost end at its parent's start",
       {opens("f", 0), opens("d", 0), closes("f", 10), whole("g", 10, 15)},
       "d=0 f=10 g=5 | t.unfinished_slice=1"},
      {"lost end in a complete slice",
       {whole("f", 0, 10), opens("d", 1), whole("g", 12, 15)},
       "d=0 f=10 g=3 | t.unfinished_slice=1"},
      {"lost ends in a parent that never ends",
       {opens("p", 0), opens("f", 1), opens("d", 2), opens("e", 3), closes("f", 5), whole("g", 8, 10)},
       "p=4 p;d=0 p;d;e=0 p;f=4 p;g=2 | t.unfinished_slice=3"},
      {"late end",
       {opens("a", 0), opens("b", 4), closes("a", 10), whole("c", 11, 12), closes("b", 15)},
       "a=10 b=10 c=1"},
      {"pair outlasts two",
       {opens("p", 0), opens("a", 1), opens("b", 2), closes("a", 5), closes("p", 7), closes("b", 9)},
       "b=7 p=3 p;a=4"},
      {"summary", {{Kind::kComplete, "total", 0, 99, 1, Event::kSummary}, whole("a", 0, 9)}, "a=9 | t.summary_slice=1"},
      {"async",
       {{Kind::kAsyncBegin, "a", 0, 7},
        {Kind::kAsyncBegin, "other", 1, 8},
        {Kind::kAsyncBegin, "b", 2, 7},
        {Kind::kAsyncEnd, "", 5, 7, 2},
        {Kind::kAsyncEnd, "", 6, 8},
        {Kind::kAsyncEnd, "", 9, 7}},
       "a=6 a;b=3 other=5"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    EXPECT_EQ(self_times(c.rows), c.times);
  }
}

TEST(SelfTime, KeepsAParentsTimeThroughThousandsOfLostEnds) {
  std::vector<SliceRow> rows{whole("p", 0, 50000)};
  for (int64_t start_ns = 0; start_ns < 50000; start_ns += 10)
    rows.insert(rows.end(), {opens("f", start_ns + 1), opens("d", start_ns + 2), closes("f", start_ns + 8)});
  EXPECT_EQ(self_times(rows), "p=15000 p;d=0 p;f=35000 | t.unfinished_slice=5000");
}

TEST(SelfTime, KeepsTheLengthsOfThousandsOfOverlappingSlices) {
  std::vector<SliceRow> rows;
  for (int64_t start_ns = 0; start_ns < 5000; ++start_ns) rows.push_back(whole("a", start_ns, start_ns + 10000));
  EXPECT_EQ(self_times(rows), "a=50000000");
}

}  // namespace
}  // namespace traceconv
