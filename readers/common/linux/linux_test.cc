#include <gtest/gtest.h>

#include <string>

#include "app/testing/harness.h"
#include "readers/common/linux/markers.h"
#include "readers/common/linux/sched.h"
#include "readers/common/linux/tracepoint.h"
#include "readers/common/linux/tracing_data.h"

namespace traceconv {
namespace {

using test::Bytes;
using Repacked = Tracepoint::Repacked;

constexpr KernelAbi kBig32{ByteOrder::kBig, 4};

// A format with one field.
std::optional<TracepointFormat> format_with(const std::string& field, KernelAbi abi, const std::string& print = "") {
  return parse_tracepoint_format("sys", "name: event\nID: 7\nformat:\n\tfield:" + field + "\n\nprint fmt: " + print,
                                 abi);
}

Bytes big() { return Bytes(ByteOrder::kBig); }

TEST(Tracepoint, RepacksEachKindOfField) {
  const struct {
    const char* field;
    KernelAbi abi;
    Bytes payload;
    FieldKind kind;
    Bytes packed;
    Repacked result = Repacked::kWhole;
  } cases[] = {
      {"short a; offset:1; size:2; signed:1;", {}, Bytes().u8(0).u16(0xfffe), FieldKind::kInt16, Bytes().u16(0xfffe)},
      {"u64 a; offset:0; size:8; signed:0;", kBig32, big().u64(258), FieldKind::kUint64, Bytes().u64(258)},
      {"void * a; offset:0; size:4;", kBig32, big().u32(0xc0001000), FieldKind::kPointer, Bytes().u64(0xc0001000)},
      {"char a[16]; offset:0; size:16;",
       {},
       Bytes().raw("nine char").zeros(7),
       FieldKind::kString,
       Bytes().u32(9).raw("nine char")},
      {"char a[8]; offset:0; size:8;",
       {},
       Bytes().raw("no NUL here"),
       FieldKind::kString,
       Bytes().u32(8).raw("no NUL h")},
      {"char a[8]; offset:0; size:8;",
       {},
       Bytes().raw("a\xc3").zeros(6),
       FieldKind::kString,
       Bytes().u32(4).raw("a\xef\xbf\xbd"),
       Repacked::kRepairedText},
      {"u16 a[2]; offset:0; size:4;", kBig32, big().u16(1).u16(2), FieldKind::kArray, Bytes().u16(1).u16(2)},
      {"__u8 a[1 + 1]; offset:0; size:2;", {}, Bytes().u8(0).u8(9), FieldKind::kBytes, Bytes().u32(2).u8(0).u8(9)},
      {"char a; offset:1; size:0;", {}, Bytes().raw("-rest"), FieldKind::kString, Bytes().u32(4).raw("rest")},
      {"__data_loc char[] a; offset:0; size:4;",
       {},
       Bytes().u32(0x20005).raw("-hi"),
       FieldKind::kString,
       Bytes().u32(2).raw("hi")},
      {"__rel_loc char[] a; offset:0; size:4;",
       {},
       Bytes().u32(0x20001).raw("-hi"),
       FieldKind::kString,
       Bytes().u32(2).raw("hi")},
      {"__data_loc unsigned long[] a; offset:0; size:4;", kBig32, big().u32(0x80004).u32(1).u32(2), FieldKind::kArray,
       Bytes().u32(2).u32(1).u32(2)},
      {"__data_loc char[] a; offset:0; size:4;",
       {},
       Bytes().u32(0x30005).raw("-hi"),
       FieldKind::kString,
       Bytes(),
       Repacked::kMisfit},
      {"int a; offset:2; size:4; signed:1;", {}, Bytes().u32(1), FieldKind::kInt32, Bytes(), Repacked::kMisfit},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.field);
    const Tracepoint tracepoint(format_with(c.field, c.abi).value());
    EXPECT_EQ(tracepoint.record_type().source_name, "sys:event");
    EXPECT_EQ(tracepoint.record_type().fields.at(0).kind, c.kind);
    Buffer packed;
    EXPECT_EQ(tracepoint.repack(c.payload.str(), packed), c.result);
    EXPECT_EQ(packed.view(), c.packed.str());
  }
}

TEST(Tracepoint, GoesByThePrintFormatWhereTheTypeMisleads) {
  const auto mac = format_with("char a[6]; offset:0; size:6;", {}, R"("100%% %d, %pM", f(1, 2), REC->a)");
  EXPECT_EQ(mac->fields[0].shape, TracepointField::Shape::kBytes);
  EXPECT_TRUE(format_with("u64 a; offset:0; size:8;", {}, R"("%pS", (void *)REC->a)")->fields[0].is_code);
  EXPECT_FALSE(format_with("u64 a; offset:0; size:8;", {}, R"("%p", (void *)REC->a)")->fields[0].is_code);
}

TEST(Tracepoint, LooksUpConstantStrings) {
  PrintkStrings strings;
  strings.add_lines("0x10 : \"a \\\"b\\\"\\n\"\n");
  const Tracepoint tracepoint(format_with("const char * s; offset:0; size:8;", {}).value(), &strings);
  Buffer packed;
  tracepoint.repack(Bytes().u64(0x10).str(), packed);
  tracepoint.repack(Bytes().u64(0x1f).str(), packed);
  EXPECT_EQ(packed.view(), Bytes().u32(6).raw("a \"b\"\n").u32(2).raw("1f").str());
}

TEST(TracepointFormat, RefusesFieldsThatMakeNoSense) {
  for (const char* field : {"int a; size:4;", "int a; offset:4294967295; size:4;", "; offset:0; size:4;",
                            "__data_loc char[] a; offset:0; size:2;"}) {
    EXPECT_FALSE(format_with(field, {})) << field;
  }
}

TEST(TracingData, TakesTheSizeOfLongFromTheKernel) {
  const std::string file = test::testdata("ftrace/made-le64.dat");
  ByteCursor in(file, {"t.dat", 0});
  TracingData data;
  data.read(in);
  EXPECT_EQ(data.abi.long_size, 8);
  EXPECT_TRUE(SchedSwitchLayout::of(data.find("sched", "sched_switch")->format()));
  EXPECT_EQ(data.find(65535), nullptr);

  ByteCursor cut(std::string_view(file).substr(0, 33), {"t.dat", 0});
  EXPECT_EQ(test::input_error_of([&] { TracingData().read(cut); }),
            "t.dat: byte 30: header_page needs 8 bytes, 3 remain");
}

TEST(TaskStates, FollowTheKernel) {
  const TaskStates printed = TaskStates::from_print_format(
      R"(__print_flags(s, "|", { 0x00000001, "S" }, { 2, "D"} , { 0x40, "x" }, { 128, "K" }, { 1024, "N" }))");
  const struct {
    TaskStates states;
    uint64_t bits;
    ThreadState state;
  } cases[] = {
      {printed, 0, ThreadState::kRunnable},
      {printed, 1, ThreadState::kSleeping},
      {printed, 64, ThreadState::kDead},
      {printed, 130, ThreadState::kUninterruptible},
      {printed, 1026, ThreadState::kIdle},
      {printed, 4096, ThreadState::kPreempted},
      {TaskStates::from_kernel_release("3.18.7"), 1024, ThreadState::kPreempted},
      {TaskStates::from_kernel_release("4.9.112-android"), 64, ThreadState::kDead},
      {TaskStates::from_kernel_release("6.1.0"), 64, ThreadState::kParked},
      {TaskStates::from_kernel_release(""), 128, ThreadState::kIdle},
      {TaskStates::from_print_format("nonsense"), 256, ThreadState::kPreempted},
  };
  for (const auto& c : cases) EXPECT_EQ(c.states(c.bits), c.state) << c.bits;
}

TEST(Markers, AreTakenApart) {
  using Form = Marker::Form;
  const struct {
    const char* text;
    Form form;
    const char* name = "";
    int64_t number = 0;
    const char* lane = "";
  } cases[] = {
      {"B|1|a|b\n", Form::kBegin, "a|b"},
      {"E", Form::kEnd},
      {"E|1|ignored", Form::kEnd},
      {"I|1|now", Form::kInstant, "now"},
      {"C|1|depth|-3", Form::kCounter, "depth", -3},
      {"C|1|depth|4|category", Form::kCounter, "depth", 4},
      {"C|1|a|b|5", Form::kCounter, "a|b", 5},
      {"S|1|load|7", Form::kAsyncBegin, "load", 7},
      {"F|1|load|7", Form::kAsyncEnd, "load", 7},
      {"G|1|lane|load|7", Form::kAsyncBegin, "load", 7, "lane"},
      {"H|1|lane|7", Form::kAsyncEnd, "", 7, "lane"},
      {"H|1|lane|load|7", Form::kAsyncEnd, "", 7, "lane"},
      {"N|1|lane|now", Form::kLaneInstant, "now", 0, "lane"},
      {"", Form::kText},
      {"End of test", Form::kText},
      {"B|x|name", Form::kText},
      {"C|1|depth|high", Form::kText},
      {"S|1|load", Form::kText},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.text);
    const Marker marker = parse_marker(c.text);
    EXPECT_EQ(marker.form, c.form);
    EXPECT_EQ(marker.name, c.name);
    EXPECT_EQ(marker.number, c.number);
    EXPECT_EQ(marker.lane, c.lane);
  }
  EXPECT_EQ(parse_marker("C|1|load|0.25").real, 0.25);
}

TEST(Markers, PairByProcessNameAndCookie) {
  const auto key = [](const char* text) {
    Event row;
    Buffer attributes;
    parse_marker(text).fill(row, attributes);
    return row.value;
  };
  EXPECT_EQ(key("S|1|a|7"), key("F|1|a|7"));
  EXPECT_EQ(key("G|1|lane|a|7"), key("H|1|lane|7"));
  for (const char* other : {"F|2|a|7", "F|1|b|7", "F|1|a|8", "H|1|a|7"}) EXPECT_NE(key("S|1|a|7"), key(other)) << other;
}

}  // namespace
}  // namespace traceconv
