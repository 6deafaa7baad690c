#include <gtest/gtest.h>

#include <cmath>

#include "app/testing/harness.h"
#include "converter/analysis/slices/slice_folder.h"
#include "converter/ir/attributes.h"
#include "writers/chrome_json/format.h"

namespace traceconv::chrome_json_writer {
namespace {

class JsonWriterTest : public testing::Test {
 protected:
  TrackId add_thread(int64_t pid, int64_t tid, std::string name = {}) {
    return trace_.catalog.add(
        Track{.process = trace_.catalog.add(Process{.pid = pid}), .tid = tid, .name = std::move(name)});
  }
  void add(Kind kind, int64_t time_us, uint64_t value, std::string_view name = {}) {
    trace_.add({.time_ns = time_us * 1000, .value = value, .type = type_, .track = thread_, .kind = kind},
               {.name = name, .attributes = attributes_.view()});
    attributes_.clear();
  }
  void add_sample(int64_t time_us, std::initializer_list<const char*> leaf_first) {
    std::vector<FrameId> stack;
    for (const char* name : leaf_first) stack.push_back(trace_.catalog.intern_frame(name));
    const TypeId cpu =
        trace_.catalog.intern(RecordType{.name = "cpu", .metric = {MetricKind::kDuration}, .is_main = true});
    trace_.add({time_us * 1000, 10'000, cpu, thread_, Event::kNoCpu, Kind::kSample, Event::kHasValue},
               {.stack = stack});
  }

  // The events, without their quotes and without what most of them share.
  std::string written() {
    std::string text = trace_.write(writer_format());
    for (const std::string_view noise :
         {"\"", "{traceEvents:[\n", "\n]}\n", "name:", "cat:c,", "pid:1,", "cat:__metadata,"}) {
      for (size_t at = text.find(noise); at != text.npos; at = text.find(noise, at)) text.erase(at, noise.size());
    }
    return text;
  }

  test::Trace trace_;
  TypeId type_ = trace_.catalog.intern(RecordType{.category = "c"});
  TrackId thread_ = add_thread(1, 2);
  Buffer attributes_;
};

TEST_F(JsonWriterTest, FoldsSlicesAndPutsParentsFirst) {
  add(Kind::kEnd, 0, 0);
  add(Kind::kComplete, 1, 1001, "child");
  add_arg(attributes_, "a").integer(1);
  add_arg(attributes_, "b").integer(2);
  add_attribute(attributes_, AttributeKind::kThreadTime).integer(5000);
  add(Kind::kBegin, 1, 0, "parent");
  add_arg(attributes_, "a").integer(3);
  add_attribute(attributes_, AttributeKind::kThreadTime).integer(7500);
  add(Kind::kEnd, 9, 0);
  add(Kind::kBegin, 10, 0, "open");
  EXPECT_EQ(written(),
            "{parent,ph:X,tid:2,ts:1,dur:8,tts:5,tdur:2.500,args:{b:2,a:3}},\n"
            "{child,ph:X,tid:2,ts:1,dur:1.001},\n"
            "{open,ph:B,tid:2,ts:10}");
  EXPECT_EQ(trace_.loss_counts(), "slices.never_ended=1 slices.stray_end=1");
}

TEST_F(JsonWriterTest, HoldsABoundedNumberOfOpenSlices) {
  for (int64_t i = 0; i <= SliceFolder::kMaxHeld; ++i) add(Kind::kBegin, i, 0, "open");
  trace_.write(writer_format());
  EXPECT_EQ(trace_.lost("slices.too_many_open"), SliceFolder::kMaxHeld / 2);
  EXPECT_EQ(trace_.lost("slices.never_ended"), SliceFolder::kMaxHeld + 1);
}

TEST_F(JsonWriterTest, WritesValuesAsStrictJson) {
  add_arg(attributes_, "nan").real(NAN);
  add_arg(attributes_, "real").real(2);
  add_arg(attributes_, "wide").integer(kInt64Min);
  add_arg(attributes_, "pointer").pointer(255);
  add_arg(attributes_, "bytes").bytes("\x01\xff");
  add(Kind::kInstant, -1, 0, "a\"\n");
  EXPECT_EQ(trace_.write(writer_format()),
            "{\"tsOffsetNanoseconds\":-1000000000,\n\"traceEvents\":[\n"
            R"({"name":"a\"\n","cat":"c","ph":"i","pid":1,"tid":2,"ts":999999,"s":"t","args":{"nan":"NaN","real":2.0,)"
            R"("wide":"-9223372036854775808","pointer":"0xff","bytes":"01ff"}})"
            "\n]}\n");
}

TEST_F(JsonWriterTest, ClosesSampleSlicesAtGaps) {
  add_sample(0, {"a", "main"});
  add_sample(11, {"a", "main"});
  add_sample(20, {"b", "main"});
  add_sample(100, {"main"});
  EXPECT_EQ(written(),
            "{b,cat:sample,ph:X,tid:2,ts:20,dur:10},\n"
            "{main,cat:sample,ph:X,tid:2,ts:0,dur:30},\n"
            "{a,cat:sample,ph:X,tid:2,ts:0,dur:20},\n"
            "{main,cat:sample,ph:X,tid:2,ts:100,dur:10}");
}

TEST_F(JsonWriterTest, DrawsSamplesAsLongAsTheyWeigh) {
  add_sample(0, {"a"});
  add_sample(8, {"b"});
  EXPECT_EQ(written(), "{a,cat:sample,ph:X,tid:2,ts:0,dur:10},\n{b,cat:sample,ph:X,tid:2,ts:10,dur:10}");
}

TEST_F(JsonWriterTest, KeepsSamplesOffAThreadWithSlices) {
  add_sample(0, {"main"});
  add(Kind::kComplete, 5, 20'000, "real");
  EXPECT_EQ(written(),
            "{real,ph:X,tid:2,ts:5,dur:20},\n"
            "{main,cat:sample,ph:X,tid:5000000,ts:0,dur:10},\n"
            "{thread_name,ph:M,tid:5000000,ts:0,args:{thread 2 (cpu samples)}}");
}

TEST_F(JsonWriterTest, GivesFlowsOnSlicesTheirOwnEvents) {
  for (const AttributeKind kind : {AttributeKind::kFlow, AttributeKind::kFlow, AttributeKind::kFlowEnd}) {
    add_attribute(attributes_, kind).unsigned_integer(26);
    add(Kind::kComplete, static_cast<int64_t>(trace_.chunk->events.size()), 1000, "s");
  }
  EXPECT_EQ(written(),
            "{s,ph:X,tid:2,ts:0,dur:1},\n{flow,cat:flow,ph:s,tid:2,ts:0,id:0x1a},\n"
            "{s,ph:X,tid:2,ts:1,dur:1},\n{flow,cat:flow,ph:t,tid:2,ts:1,id:0x1a},\n"
            "{s,ph:X,tid:2,ts:2,dur:1},\n{flow,cat:flow,ph:f,tid:2,ts:2,bp:e,id:0x1a}");
}

TEST_F(JsonWriterTest, GivesAReusedFlowKeyAnotherId) {
  add(Kind::kFlowStart, 1, 1, "x");
  add(Kind::kFlowStart, 2, 1, "x");
  add(Kind::kFlowStep, 3, 1, "x");
  EXPECT_EQ(written(),
            "{x,ph:s,tid:2,ts:1,id:0x1},\n{x,ph:s,tid:2,ts:2,id:0xf17912532eed4481},\n"
            "{x,ph:t,tid:2,ts:3,id:0xf17912532eed4481}");
}

TEST_F(JsonWriterTest, NamesAnAsyncEndAfterItsBegin) {
  add(Kind::kAsyncBegin, 1, 7, "load");
  type_ = trace_.catalog.intern(RecordType{.category = "other"});
  add(Kind::kAsyncEnd, 2, 7);
  EXPECT_EQ(written(), "{load,ph:b,tid:2,ts:1,id:0x7},\n{load,ph:e,tid:2,ts:2,id:0x7}");
}

TEST_F(JsonWriterTest, KeepsWideAndCollidingIdsApart) {
  add(Kind::kComplete, 0, 0, "a");
  thread_ = add_thread(1, int64_t{1} << 40, "worker");
  add(Kind::kComplete, 1, 0, "b");
  thread_ = add_thread(5'000'000, 3);
  add(Kind::kComplete, 2, 0, "c");
  EXPECT_EQ(written(),
            "{a,ph:X,tid:2,ts:0,dur:0},\n"
            "{b,ph:X,pid:5000000,tid:5000001,ts:1,dur:0},\n"
            "{c,ph:X,pid:5000002,tid:3,ts:2,dur:0},\n"
            "{process_name,ph:M,pid:5000000,tid:5000000,ts:0,args:{pid 1}},\n"
            "{process_name,ph:M,pid:5000002,tid:5000002,ts:0,args:{pid 5000000}},\n"
            "{thread_name,ph:M,pid:5000000,tid:5000001,ts:0,args:{worker (tid 1099511627776)}}");
}

TEST_F(JsonWriterTest, DrawsTheScheduleAsAsyncRows) {
  add(Kind::kSwitch, 1, std::bit_cast<uint64_t>(Switch{.next = thread_, .prev_known = false}));
  add(Kind::kSwitch, 2, std::bit_cast<uint64_t>(Switch{.prev_state = ThreadState::kSleeping}));
  add(Kind::kWakeup, 3, std::bit_cast<uint64_t>(Wakeup{.woken = thread_}));
  EXPECT_EQ(written(),
            "{CPU 0,cat:schedule,ph:b,pid:5000000,tid:5000000,ts:1,id:0x1},\n"
            "{thread 2,cat:schedule,ph:b,pid:5000000,tid:5000000,ts:1,id:0x1},\n"
            "{thread 2 state,cat:schedule,ph:b,tid:2,ts:1,id:0x2},\n"
            "{Running,cat:schedule,ph:b,tid:2,ts:1,id:0x2},\n"
            "{Running,cat:schedule,ph:e,tid:2,ts:2,id:0x2},\n"
            "{Sleeping,cat:schedule,ph:b,tid:2,ts:2,id:0x2},\n"
            "{thread 2,cat:schedule,ph:e,pid:5000000,tid:5000000,ts:2,id:0x1},\n"
            "{Sleeping,cat:schedule,ph:e,tid:2,ts:3,id:0x2},\n"
            "{Runnable,cat:schedule,ph:b,tid:2,ts:3,id:0x2},\n"
            "{Runnable,cat:schedule,ph:e,tid:2,ts:3,id:0x2},\n"
            "{CPU 0,cat:schedule,ph:e,pid:5000000,tid:5000000,ts:3,id:0x1},\n"
            "{thread 2 state,cat:schedule,ph:e,tid:2,ts:3,id:0x2},\n"
            "{process_name,ph:M,pid:5000000,tid:5000000,ts:0,args:{CPUs}}");
}

}  // namespace
}  // namespace traceconv::chrome_json_writer
