#include <gtest/gtest.h>

#include <string>

#include "app/testing/harness.h"
#include "converter/ir/attributes.h"
#include "readers/ftrace/dat/bprint.h"
#include "readers/ftrace/dat/pages.h"
#include "readers/ftrace/format.h"

namespace traceconv::ftrace {
namespace {

using test::Bytes;

// "TIME TASK-TID/PID CPU KIND TYPE [NAME] key=value key='text'"
std::string describe(const Catalog& catalog, const Event& event) {
  const Track& track = catalog[event.track];
  std::string text = std::to_string(event.time_ns) + " " + track.name + "-" + std::to_string(track.tid.value_or(-1)) +
                     "/" + std::to_string(catalog[track.process].pid) + " " + std::to_string(event.cpu) + " " +
                     std::string(kind_name(event.kind)) + " " + catalog[event.type].name;
  if (!event.name().empty()) text += " [" + std::string(event.name()) + "]";
  Buffer args;
  append_fields_as_args(catalog[event.type].fields, event.fields(), args);
  args.append(event.attributes());
  for (AttributeReader in(args.view()); in.more();) {
    const Attribute arg = in.next();
    const bool is_text = arg.value.kind == ValueKind::kString;
    text += " " + std::string(arg.key) + "=" +
            (is_text ? "'" + std::string(arg.value.bytes) + "'" : std::to_string(arg.value.as_int()));
  }
  return text;
}

TEST(FtraceText, ReadsEachSpellingOfALine) {
  const struct {
    const char* line;
    const char* row;
  } cases[] = {
      {"a-1 [002] 3.000004: e: x=1 y=0x10 z=-2 w=two words",
       "3000004000 a-1/1 2 instant e x=1 y=16 z=-2 w='two words'"},
      {"io-2 [x]-7 (  5) [000] d.h1. 0.000000009: e:", "9 io-2 [x]-7/5 0 instant e"},
      {"<...>-7 (-----) [000] 12345: e: comm=12 cpu=003 p=00000010",
       "12345 -7/7 0 instant e comm='12' cpu=3 p='00000010'"},
      {"side:       a: b-1 [000] 1.0: e: v=a=b", "1000000000 a: b-1/1 0 instant e v='a=b' instance='side'"},
      {"a-1  3d..2. 15us+: e: vec=1 [action=TIMER]", "15000 a-1/1 3 instant e vec=1 action='TIMER'"},
      {"a-1 [000] 0.1: e: clk rate=5 [ns], rate=6", "100000000 a-1/1 0 instant e text='clk' rate='5 [ns], rate=6'"},
      {"a-1 [000] 0.1: sys_read(fd: ff, buf: 0x10)", "100000000 a-1/1 0 instant sys_enter_read fd=255 buf=16"},
      {"a-1 [000] 0.1: sys_read -> 0xfffffffffffffff5", "100000000 a-1/1 0 instant sys_exit_read ret=-11"},
      {"a-1 [000] 0.1: f <-g", "100000000 a-1/1 0 instant function ip_symbol='f' parent_ip_symbol='g'"},
      {"a-1 [000] 0.1: bputs:  0xf8s: k=v=w", "100000000 a-1/1 0 instant bputs str='k=v=w' ip_symbol='0xf8s'"},
      {"a-2 [000] 0.1: tracing_mark_write.llvm.12: B|1|x", "100000000 a-2/1 0 begin tracing_mark_write [x]"},
      {"a-2 [000] 0.1: print: ip=0xf8 buf=I|1|x", "100000000 a-2/1 0 instant print [x]"},
      {"a-2 [000] 0.1: print:  mark: x: k=1", "100000000 a-2/2 0 instant print buf='x: k=1'"},
      {"a-2 [000] 0.1: funcgraph_entry:  0.5 us |  f();", "100000000 a-2/2 0 complete funcgraph_entry [f]"},
      {" 1.5 |  3)  a-2  |  d..1. | + 10.5 us |  } /* f */", "1500000000 a-2/2 3 end funcgraph_exit [f]"},
      {"<idle>-0 [001] 0.1: sched_wakeup: k/0:1:46 [120] success=1 CPU:002",
       "100000000 swapper/1-0/0 1 wakeup sched_wakeup comm='k/0:1' pid=46 prio=120 success=1 target_cpu=2"},
      {"a-1 [000] 0.1: sched_switch: b c=d:1 [120] S ==> x [y]:2 [-1]",
       "100000000 b c=d-1/1 0 switch sched_switch prev_comm='b c=d' prev_pid=1 prev_prio=120 prev_state='S' "
       "next_comm='x [y]' next_pid=2 next_prio=-1"},
      {"a-1 [000] 0.1: sched_switch: prev_comm=b c=d prev_pid=1 prev_prio=9 prev_state=R+ ==> next_comm= next_pid=2 "
       "next_prio=8",
       "100000000 b c=d-1/1 0 switch sched_switch prev_comm='b c=d' prev_pid=1 prev_prio=9 prev_state='R+' "
       "next_comm='' next_pid=2 next_prio=8"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.line);
    test::Trace trace;
    trace.read(reader_format(), std::string(c.line) + "\n");
    ASSERT_EQ(trace.events().size(), 1U);
    EXPECT_EQ(describe(trace.catalog, trace.events()[0]), c.row);
  }
}

TEST(FtraceText, CountsWhatItCannotUse) {
  const std::string good = "a-1 [000] 1.0: e: x=1\n";
  const struct {
    std::string text;
    const char* losses;
  } cases[] = {
      {"title\n\n# tracer: nop\n" + good, ""},
      {"title\n" + good, "ftrace.unknown_line=1"},
      {good + "junk\n => frame\na-1 [99999] 1.0: e:\n", "ftrace.unknown_line=3"},
      {good + std::string(3 << 20, 'x') + "\n" + good, "ftrace.unknown_line=1"},
      {good + "a-1 [000] 1.0: e: x=1", "ftrace.no_line_end=1"},
      {good + "a-1 [000] 1.", "ftrace.cut_short=1"},
      {good + "a-1 [000] 1.0: sched_switch: prev_comm=a prev_", "ftrace.cut_short=1"},
      {good + "a-1 [000] 1.0: sched_switch: prev_comm=a\n", "ftrace.incomplete_sched=1"},
      {good + "a-1 [000] 1.0: e: \xff\n", "ftrace.repaired_text=1"},
      {"CPU:0 [LOST 42 EVENTS]\n" + good + "CPU:1 [EVENTS DROPPED]\n",
       "ftrace.recorder_lost=42 ftrace.uncounted_gap=1"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.text.substr(0, 100));
    test::Trace trace;
    trace.read(reader_format(), c.text);
    EXPECT_EQ(trace.loss_counts(), c.losses);
  }
}

TEST(FtraceText, SurvivesEachLineCutAnywhere) {
  for (const char* name : {"ftrace/rec-events.txt", "ftrace/rec-graph.txt", "ftrace/rec-function-latency.txt"}) {
    const std::string file = test::testdata(name).substr(0, 8000);
    std::string pieces;
    for (size_t at = 0, line_start = 0; at < file.size(); ++at) {
      pieces += file.substr(line_start, at - line_start) + "\n";
      if (file[at] == '\n') line_start = at + 1;
    }
    test::Trace trace(2);
    trace.read(reader_format(), pieces);
    EXPECT_GT(trace.events().size(), 20U) << name;
    EXPECT_GT(trace.lost("ftrace.unknown_line"), 20U) << name;
  }
}

TEST(FtraceBprint, FormatsPackedArguments) {
  const KernelSymbols symbols("ffff1000 T first\nffff2000 t second\t[module]\n");
  const struct {
    const char* format;
    Bytes arguments;
    const char* text;
    bool is_whole = true;
  } cases[] = {
      {"%d%% %u %llx", Bytes().u32(-5).u32(-5).u64(0x1234567890), "-5% 4294967291 1234567890"},
      {"%05d|%-4d|%+d|%#X|%.3o", Bytes().u32(-7).u32(7).u32(7).u32(255).u32(8), "-0007|7   |+7|0XFF|010"},
      {"%s %d %.2s", Bytes().raw("ab").zeros(2).u32(1).raw("xyz").zeros(1), "ab 1 xy"},
      {"%c%c %hd %lu", Bytes().raw("ok").u16(-2).u32(9), "ok -2 9"},
      {"%*d", Bytes().u32(4).u32(1), "   1"},
      {"%ps %pS %p", Bytes().u32(0xffff1000).u32(0xffff2004).u32(16), "first second+0x4 0x10"},
      {"%pI4!", Bytes().raw("10.0.0.1").zeros(1), "10.0.0.1!"},
      {"%d then %d.", Bytes().u32(1), "1 then %d.", false},
      {"%q %", Bytes().u32(1), "%q %", false},
  };
  for (const auto& c : cases) {
    Buffer text;
    EXPECT_EQ(format_bprint(c.format, c.arguments.str(), {ByteOrder::kLittle, 4}, symbols, text), c.is_whole)
        << c.format;
    EXPECT_EQ(text.view(), c.text);
  }
}

TEST(FtracePage, KeepsWithinItsBytes) {
  const auto page = [](uint32_t length) { return Bytes().u64(100).u64(length); };
  const struct {
    const char* name;
    Bytes page;
    const char* walk;
  } cases[] = {
      {"time extend", page(16).u32(30 | 1 << 5).u32(1).u32(1 | 2 << 5).raw("abcd"), "134217831:abcd "},
      {"absolute time", page(16).u32(31 | 7 << 5).u32(0).u32(1).raw("abcd"), "7:abcd "},
      {"discarded", page(20).u32(29 | 3 << 5).u32(8).raw("----").u32(1).raw("abcd"), "103:abcd "},
      {"long record", page(12).u32(0).u32(7).raw("abcd"), "100:abcd "},
      {"file ends", page(16).u32(1).raw("abcd").u32(1).raw("a"), "100:abcd "},
      {"record too long", page(16).u32(1).raw("abcd").u32(2).raw("efgh"), "100:abcd damaged"},
      {"length below 4", page(12).u32(0).u32(0).raw("abcd"), "damaged"},
      {"page too long", page(4081).u32(1).raw("abcd"), "damaged"},
  };
  for (const auto& c : cases) {
    PageCursor cursor(c.page.str(), 4096, {});
    std::string walk;
    while (cursor.next()) walk += std::to_string(cursor.timestamp()) + ":" + std::string(cursor.payload()) + " ";
    EXPECT_EQ(walk + (cursor.is_damaged() ? "damaged" : ""), c.walk) << c.name;
  }
}

TEST(FtraceDat, GivesThreadStatesInBothByteOrders) {
  for (const char* file : {"ftrace/made-le64.dat", "ftrace/made-be32.dat", "ftrace/made-le64.v7-zstd.dat"}) {
    SCOPED_TRACE(file);
    test::Trace trace;
    trace.read(reader_format(), test::testdata(file));
    std::vector<std::pair<ThreadState, int>> switches;
    for (const Event& event : trace.events()) {
      if (event.kind == Kind::kSwitch) switches.emplace_back(event.as_switch().prev_state, event.depth);
    }
    EXPECT_EQ(switches, (decltype(switches){{ThreadState::kRunnable, 0},
                                            {ThreadState::kPreempted, 12},
                                            {ThreadState::kIdle, 3},
                                            {ThreadState::kSleeping, 0}}));
    EXPECT_EQ(trace.loss_counts(), "ftrace.recorder_lost=42 ftrace.uncounted_gap=1");
  }
}

// Any result but a crash, a broken watermark or another kind of error will do.
TEST(FtraceDat, SurvivesDamageAnywhere) {
  for (const char* name : {"ftrace/made-be32.dat", "ftrace/made-le64.v7-zstd.dat"}) {
    const std::string file = test::testdata(name);
    int refused = 0;
    for (size_t at = 0; at < file.size(); at += 5) {
      if (file[at] == '\0' && at % 100 != 0) continue;
      std::string damaged = file;
      damaged[at] = static_cast<char>(~damaged[at]);
      test::Trace trace;
      refused += test::input_error_of([&] { trace.read(reader_format(), damaged); }) != "no error" ? 1 : 0;
    }
    EXPECT_GT(refused, 0) << name;
  }
}

}  // namespace
}  // namespace traceconv::ftrace
