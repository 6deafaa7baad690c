// What only a hand-built trace can reach. tests/test_nettrace_writer.py asks TraceEvent about real ones.
#include <gtest/gtest.h>

#include "app/testing/harness.h"
#include "converter/ir/attributes.h"
#include "readers/nettrace/format.h"
#include "writers/nettrace/format.h"

namespace traceconv::nettrace_writer {
namespace {

class NetTraceWriterTest : public ::testing::Test {
 protected:
  TrackId add_thread(Process process) {
    const int64_t tid = process.pid;
    return catalog_.add(Track{.process = catalog_.add(std::move(process)), .tid = tid});
  }
  MappingId mapping(const char* path, uint64_t start, uint64_t end) {
    return catalog_.intern(Mapping{catalog_.intern(Module{path}), start, end});
  }
  FrameId frame(MappingId in, uint64_t address, const char* name, bool is_return = false) {
    return catalog_.intern_frame(in, address, is_return, *name != 0 ? catalog_.intern_symbol(name) : SymbolId::kNone);
  }
  void sample(TrackId track, const std::vector<FrameId>& stack) {
    trace_.add({.time_ns = ++now_ns_, .type = cpu_, .track = track, .kind = Kind::kSample}, {.stack = stack});
  }

  // Writes the trace and reads it back. Each sample is "PROCESS/PID", then " MODULE!FUNCTION@ADDRESS" for each frame.
  std::vector<std::string> round_trip() {
    back_.read(nettrace::reader_format(), trace_.write(writer_format()));
    const Catalog& catalog = back_.catalog;
    std::vector<std::string> samples;
    for (const Event& event : back_.events()) {
      const Process& process = catalog[catalog[event.track].process];
      std::string& text = samples.emplace_back(process.name + "/" + std::to_string(process.pid));
      for (const FrameId id : event.stack()) {
        const std::span<const Line> lines = catalog[catalog[id].symbol()].lines;
        text += " " + catalog[catalog[catalog[id].mapping].module].path + "!";
        text +=
            std::string(lines.empty() ? "" : catalog[lines[0].function]) + "@" + std::to_string(catalog[id].address);
      }
    }
    return samples;
  }

  test::Trace trace_;
  test::Trace back_;
  Catalog& catalog_ = trace_.catalog;
  TypeId cpu_ = catalog_.intern(RecordType{.name = "cycles", .is_main = true});
  int64_t now_ns_ = 0;
};

using Samples = std::vector<std::string>;

TEST_F(NetTraceWriterTest, FramesThatWantOneAddressKeepTheirNames) {
  const TrackId thread = add_thread({1, "a/b"});
  const MappingId one = mapping("one", 100, 200);
  sample(thread, {frame(one, 150, "f"), frame(one, 151, ""), frame(one, 152, "f")});
  sample(thread, {frame(mapping("two", 140, 300), 150, "overlaps"), frame(one, 150, "reuses")});
  sample(thread, {frame(one, 160, "starts"), frame(one, 160, "never_returns", true)});
  sample(thread, {frame(MappingId::kNone, 170, ""), frame(MappingId::kNone, 900, "g [abi:x] (int) [clone]")});
  EXPECT_EQ(round_trip(),
            (Samples{"a/b/1 one!f@150 one!@151 one!f@152", "a/b/1 two!overlaps@150 one!reuses@0",
                     "a/b/1 one!starts@160 one!never_returns@159", "a/b/1 !@0 !g [abi:x] (int) [clone]@900"}));
  EXPECT_EQ(trace_.loss_counts(), "");
}

TEST_F(NetTraceWriterTest, ProcessesThatShareAPidStayApart) {
  const TrackId first = add_thread({.pid = 5, .name = "first", .end_ns = 2});
  const TrackId second = add_thread({.pid = 5, .name = "second", .start_ns = 2});
  const TrackId merged = add_thread({.pid = 5, .name = "merged"});
  for (const TrackId thread : {first, second, merged, first, second}) sample(thread, {});
  EXPECT_EQ(round_trip(), (Samples{"first/5", "second/5", "merged/5", "first/5", "second/5"}));
}

TEST_F(NetTraceWriterTest, AProcessMayBeSampledLongAfterItsExit) {
  const TrackId thread = add_thread({.pid = 1, .name = "p", .end_ns = 1});
  const MappingId jit = mapping("jit", 100, 200);
  sample(thread, {frame(jit, 150, "old")});
  for (size_t i = 0; i < 20 * Writer::kBatchEvents; ++i) sample(thread, {});
  sample(thread, {frame(jit, 150, "new"), frame(jit, 150, "old")});
  EXPECT_EQ(round_trip().back(), "p/1 jit!new@0 jit!old@150");
}

TEST_F(NetTraceWriterTest, CountsWhatTraceEventCannotHold) {
  const TrackId thread = add_thread({1, "p"});
  sample(thread, std::vector<FrameId>(9000, catalog_.intern_frame("deep")));
  const TypeId profile = catalog_.intern(RecordType{.name = "delta", .is_aggregate = true});
  trace_.add({2, static_cast<uint64_t>(-7), profile, thread, Event::kNoCpu, Kind::kSample, Event::kHasValue});
  const Field wide{"wide", FieldKind::kArray, 0, {{"", FieldKind::kUint64}}};
  const std::string values = test::Bytes().u32(20'000).zeros(160'000).u8(9).str();
  const TypeId record = catalog_.intern(RecordType{.name = "r", .fields = {wide, {"after", FieldKind::kUint8}}});
  trace_.add({.time_ns = 3, .type = record, .track = thread}, {.fields = values});
  round_trip();
  EXPECT_EQ(trace_.loss_counts(), "nettrace.deep_stack=1 nettrace.long_payload=1 nettrace.negative_weight=1");
  EXPECT_EQ(back_.events()[0].depth, 8190);
  EXPECT_EQ(back_.events()[1].signed_value(), -7);
  EXPECT_EQ(back_.events()[2].fields(), test::Bytes().u32(8000).zeros(64'000).u8(9).str());
}

}  // namespace
}  // namespace traceconv::nettrace_writer
