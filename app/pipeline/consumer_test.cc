#include <gtest/gtest.h>

#include <cstdio>
#include <fstream>

#include "app/pipeline/convert.h"
#include "converter/analysis/profile/named_stacks.h"

namespace traceconv {
namespace {

using ByStack = std::map<std::string, int64_t>;

// Samples of `parse` in thread 1 and of `draw` in thread 2. The frames get their names only at the end.
void read_late_names(Input& /*input*/, TraceBuilder& trace) {
  const TypeId type = trace.catalog.intern(RecordType{.name = "cpu", .is_main = true});
  const auto frame = [&](uint64_t address) { return trace.catalog.intern_frame(MappingId::kNone, address, false); };
  for (int64_t time_ns = 0; time_ns < 30'000; ++time_ns) {
    const int64_t tid = time_ns % 3 == 0 ? 2 : 1;
    const FrameId stack[] = {frame(tid), frame(3)};
    trace.add({.time_ns = time_ns, .type = type, .track = trace.threads.thread(9, tid), .kind = Kind::kSample},
              {.stack = stack});
    if (time_ns % 10'000 == 0) trace.watermark(time_ns);
  }
  uint64_t address = 0;
  for (const char* name : {"parse", "draw", "main"})
    trace.catalog.name_frame(frame(++address), trace.catalog.intern_symbol(name));
}

class StackSums final : public Writer {
 public:
  StackSums(const Workspace& workspace, ByStack& sums)
      : workspace_(workspace), profile_(workspace, "sums", /*keeps_details=*/false), sums_(sums) {}

  void write(const ChunkPtr& batch) override { profile_.add(batch); }

  void finish() override {
    profile_.finish();
    NamedStacks stacks(workspace_, profile_, "sums", NamedStacks::Order::kText);
    stacks.for_each([&](std::span<const uint32_t> names, int64_t value) {
      std::string stack;
      for (const uint32_t name : names) stack.append("/").append(stacks.name(name));
      sums_[stack] += value;
    });
  }

 private:
  Workspace workspace_;
  Profile profile_;
  ByStack& sums_;
};

Report consume(const Consumer& consumer, const Selection& selection = {}) {
  Request request;
  request.inputs = {testing::TempDir() + testing::UnitTest::GetInstance()->current_test_info()->name()};
  std::ofstream(request.inputs.front()) << "ticks";
  request.from = "ticks";
  request.selection = selection;
  request.consumers = {consumer};
  FormatList formats;
  formats.readers.push_back({.name = "ticks", .summary = "", .sniff = nullptr, .read = read_late_names});
  Report report = convert(request, formats);
  std::remove(request.inputs.front().c_str());
  EXPECT_EQ(report.error, "");
  return report;
}

TEST(Consumer, AddsUpAProfileWithoutAFile) {
  ByStack sums;
  const Consumer consumer{{.first = WriterNeeds::First::kNothing},
                          [&](const Workspace& workspace) { return std::make_unique<StackSums>(workspace, sums); }};
  EXPECT_TRUE(consume(consumer).outputs.empty());
  EXPECT_EQ(std::exchange(sums, {}), (ByStack{{"/pid 9/main/draw", 10'000}, {"/pid 9/main/parse", 20'000}}));
  EXPECT_EQ(consume(consumer, {.tids = {2}, .end = Moment{300}}).filtered, 29'900U);
  EXPECT_EQ(sums, (ByStack{{"/pid 9/main/draw", 100}}));
}

TEST(Consumer, StartsAsEarlyAsItsNeedsAllow) {
  for (const auto first : {WriterNeeds::First::kNothing, WriterNeeds::First::kFrameNames}) {
    ByStack sums;
    std::optional<bool> had_names;
    const auto open = [&](const Workspace& workspace) {
      had_names = workspace.catalog[FrameId{1}].symbol() != SymbolId::kNone;
      return std::make_unique<StackSums>(workspace, sums);
    };
    consume({{.first = first}, open});
    EXPECT_EQ(had_names, first == WriterNeeds::First::kFrameNames);
  }
}

}  // namespace
}  // namespace traceconv
