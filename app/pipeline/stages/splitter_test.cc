#include "app/pipeline/stages/splitter.h"

#include <gtest/gtest.h>

#include "app/testing/stages.h"

namespace traceconv {
namespace {

// Writes 100 bytes for each event, and notes each part's times.
class PartTimes final : public Writer {
 public:
  PartTimes(Output& output, std::string& times) : output_(output), times_(times) {}

  void write(const ChunkPtr& batch) override {
    for (const Event& event : batch->events) {
      output_.write(std::string(100, 'x'));
      times_ += event.kind == Kind::kComplete ? fmt::format("{}-{} ", event.time_ns, event.end_ns())
                                              : fmt::format("{} ", event.time_ns);
    }
  }
  void finish() override { times_ += "| "; }

 private:
  Output& output_;
  std::string& times_;
};

struct Parts {
  std::string times;
  std::vector<uint64_t> sizes;
};

Parts split_into(test::StageTrace& trace, const Split& split) {
  Parts parts;
  WriterFormat format;
  format.carries = KindSet::all();
  format.open = [&](const Workspace&, Output& output) { return std::make_unique<PartTimes>(output, parts.times); };
  Request request;
  request.split = split;
  std::vector<FinishedOutput> finished;
  const std::unique_ptr<Stage> splitter =
      make_splitter(trace.workspace, request, {{testing::TempDir() + "splitter", ".t", &format, {}}}, finished);
  splitter->add(trace.chunk);
  splitter->finish();
  for (const FinishedOutput& output : finished) parts.sizes.push_back(output.entry.bytes);
  return parts;
}

TEST(Splitter, DividesSlicesAndSkipsSilence) {
  test::StageTrace trace;
  trace.emit(5, Kind::kComplete, "long", 25);
  trace.emit(15, Kind::kInstant, "at an edge");
  trace.emit(1007, Kind::kInstant, "late");
  EXPECT_EQ(split_into(trace, {.every_ns = 10}).times, "5-15 | 15-25 15 | 25-30 | 1007 | ");
}

TEST(Splitter, PartsFitTheirSizeAndHoldEachEventOnce) {
  test::StageTrace trace;
  for (int64_t time_ns = 0; time_ns < 100; ++time_ns) trace.emit(time_ns, Kind::kInstant, "x");
  uint64_t total = 0;
  for (const uint64_t size : split_into(trace, {.size = 1500}).sizes) {
    EXPECT_LE(size, 1500U);
    total += size;
  }
  EXPECT_EQ(total, 100U * 100);
}

}  // namespace
}  // namespace traceconv
