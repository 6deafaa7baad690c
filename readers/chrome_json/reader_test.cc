#include <fmt/format.h>
#include <gtest/gtest.h>

#include "app/testing/harness.h"
#include "converter/ir/attributes.h"
#include "readers/chrome_json/format.h"
#include "readers/common/json/numbers.h"

namespace traceconv::chrome_json {
namespace {

// "kind name@time" for each row, with the stack in brackets and the weight of a sample.
std::string rows_of(test::Trace& trace) {
  std::string text;
  for (const Event& event : trace.events()) {
    text += fmt::format("{}{} {}@{}", text.empty() ? "" : ", ", kind_name(event.kind), event.name(), event.time_ns);
    for (const FrameId frame : event.stack()) {
      text += fmt::format("[{}]", trace.catalog[trace.catalog[trace.catalog[frame].symbol()].lines[0].function]);
    }
    if (event.kind == Kind::kSample) text += fmt::format("x{}", event.value);
  }
  return text;
}

TEST(JsonNumbers, TimesAreExact) {
  const struct {
    const char* text;
    std::optional<int64_t> ns;
  } cases[] = {
      {"0", 0},
      {"-1.5", -1500},
      {"1767225600123456.789", 1767225600123456789},
      {"1.767225600123458001e15", 1767225600123458001},
      {"25E-4", 2},
      {"0.0035", 4},
      {"0.002500001", 3},
      {"1e-99999999999999999999", 0},
      {"0e99999999999999999999", 0},
      {"9223372036854775.807", kInt64Max},
      {"9223372036854775.808", std::nullopt},
      {"1e99", std::nullopt},
      {"1.", std::nullopt},
      {"", std::nullopt},
  };
  for (const auto& c : cases) EXPECT_EQ(json::parse_microseconds(c.text), c.ns) << c.text;
}

TEST(JsonReader, ReadsWhatProducersWrite) {
  const struct {
    const char* name;
    std::string json;
    const char* rows;
    const char* losses;
  } cases[] = {
      {"loose commas", R"([,{"ph":"i","name":"a","ts":1,"args":{"x":[1,],},},,{},])", "instant a@1000", ""},
      {"unclosed object", R"({"traceEvents":[{"ph":"i","name":"a","ts":1})", "instant a@1000",
       "chrome_json.cut_short=1"},
      {"unclosed object behind its events", R"({"traceEvents":[{"ph":"i","name":"a","ts":1}])", "instant a@1000",
       "chrome_json.unclosed=1"},
      {"escapes", R"([{"ph":"i","n\u0061me":"\"\\\/\u00e9\ud83d\ude00","ts":"1"}])", "instant \"\\/é😀@1000", ""},
      {"lone surrogate", R"([{"ph":"i","name":"\ud83dx","ts":1}])", "instant \uFFFDx@1000",
       "chrome_json.bad_unicode=1"},
      {"raw bytes", "[{\"ph\":\"i\",\"name\":\"\xe9\t\",\"ts\":1}]", "instant \uFFFD\t@1000",
       "chrome_json.bad_unicode=1 chrome_json.raw_control=1"},
      {"windows path", R"([{"ph":"i","name":"C:\users\x","ts":1}])", R"(instant C:\users\x@1000)",
       "chrome_json.lone_backslash=1"},
      {"no phase or time", R"([{"ts":1},{"ph":"B"},{"ph":"B","ts":1e40},{"ph":"??","ts":2}])", "instant @2000",
       "chrome_json.bad_time=2 chrome_json.no_phase=1"},
      {"bad word", R"([{"ph":"i","ts":1,"args":{"a":tru}},{"ph":"i","ts":2}])", "instant @2000",
       "chrome_json.damaged=1"},
      {"wrong bracket", R"([{"ph":"i","ts":1,"args":{"a":[1}]},{"ph":"i","ts":2}])", "instant @2000",
       "chrome_json.damaged=1"},
      {"cut and restarted", R"([{"ph":"i","name":"ab{"ph":"i","ts":2}])", "instant @2000", "chrome_json.damaged=1"},
      {"damaged header", R"({"host":"a"b","traceEvents":[{"ph":"i","ts":1}]})", "instant @1000",
       "chrome_json.damaged=1"},
      {"text behind the file", R"([{"ph":"i","ts":1}] done)", "instant @1000", "chrome_json.damaged=1"},
      {"deep args", R"([{"ph":"i","ts":1,"args":{"a":)" + std::string(99999, '[') + std::string(99999, ']') + "}}]",
       "instant @1000", "chrome_json.too_deep=1"},
      {"frames in a cycle",
       R"({"samples":[{"ts":1,"tid":"3","sf":1,"weight":"7"}],
           "stackFrames":{"1":{"name":"a","parent":2},"2":{"name":"b","parent":"1"}}})",
       "sample @1000[a][b]x7", "chrome_json.unknown_frame=1"},
      {"V8 chunks out of order, with a negative delta",
       R"json([{"ph":"P","name":"ProfileChunk","id":"0x1","tid":2,"ts":30,
            "args":{"data":{"cpuProfile":{"samples":[2,3]},"timeDeltas":[-1,4]}}},
           {"ph":"P","name":"ProfileChunk","id":"0x1","tid":2,"ts":20,"args":{"data":{"timeDeltas":[2,3],"cpuProfile":{
            "samples":[3,3],"nodes":[{"id":1,"callFrame":{"functionName":"(root)"}},
            {"id":2,"parent":1,"callFrame":{"functionName":"f"}},{"id":3,"parent":2,"callFrame":{}}]}}}},
           {"ph":"P","name":"Profile","id":"0x1","tid":1,"ts":10,"args":{"data":{"startTime":10}}}])json",
       "instant Profile@10000, sample @12000[(anonymous)][f]x3000, sample @14000[f]x3000, "
       "sample @15000[(anonymous)][f]x0, sample @18000[(anonymous)][f]x3000, instant ProfileChunk@20000, "
       "instant ProfileChunk@30000",
       ""},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    test::Trace trace;
    trace.read(reader_format(), c.json);
    EXPECT_EQ(rows_of(trace), c.rows);
    EXPECT_EQ(trace.loss_counts(), c.losses);
  }
}

TEST(JsonReader, SaysWhereAndWhyItCannotRead) {
  const struct {
    const char* json;
    const char* error;
  } cases[] = {
      {"", "t.json: line 1, column 1: the file ends too early"},
      {R"({"a":1})", "t.json: this JSON is no Chrome trace: it has no traceEvents"},
      {R"({"traceEvents":5})", "t.json: line 1, column 16: traceEvents is not an array"},
      {"[\n {\"ph\" \"X\"}]", "t.json: line 2, column 8: expected ':' after a key"},
      {"[1,2]", "t.json: line 1, column 2: expected an event, which starts with '{'"},
      {"[\n{\"ph\":\"X\",", "t.json: line 2, column 1: the file ends inside this event"},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(test::input_error_of([&] { test::Trace().read(reader_format(), c.json, "t.json"); }), c.error);
  }
}

TEST(JsonReader, AnEndNeverClosesACompleteEvent) {
  test::Trace trace;
  trace.read(reader_format(), R"([{"ph":"B","ts":1},{"ph":"X","ts":2},{"ph":"E","ts":3},{"ph":"X","ts":4,"dur":-1}])");
  const std::vector<Event>& events = trace.events();
  ASSERT_EQ(events.size(), 4U);
  EXPECT_EQ(trace.catalog[events[1].track].kind, TrackKind::kLane);
  EXPECT_EQ(events[3].track, events[0].track);
  EXPECT_EQ(events[3].attributes(), "");
}

TEST(JsonReader, AsyncKeysFollowCategoryScopeAndId) {
  const auto same_key = [](std::string_view a, std::string_view b) {
    test::Trace trace;
    trace.read(reader_format(), fmt::format(R"([{{"ts":1,{}}},{{"ts":2,{}}}])", a, b));
    return trace.events().at(0).value == trace.events().at(1).value;
  };
  EXPECT_TRUE(same_key(R"("ph":"b","id":"0x1","pid":1)", R"("ph":"e","id2":{"global":"0x1"},"pid":2,"name":"n")"));
  EXPECT_FALSE(same_key(R"("ph":"b","id2":{"local":"0x1"},"pid":1)", R"("ph":"e","id2":{"local":"0x1"},"pid":2)"));
  EXPECT_FALSE(same_key(R"("ph":"b","id":1,"scope":"a")", R"("ph":"e","id":1,"scope":"b")"));
  EXPECT_FALSE(same_key(R"("ph":"b","id":18446744073709551614)", R"("ph":"e","id":18446744073709551615)"));
  EXPECT_FALSE(same_key(R"("ph":"S","id":1,"name":"a")", R"("ph":"F","id":1,"name":"b")"));
}

TEST(JsonReader, LabelsCollideWithNoNumber) {
  test::Trace trace;
  trace.read(reader_format(), R"([{"ph":"i","ts":1,"tid":"gpu"},{"ph":"i","ts":2,"tid":2000000000}])");
  const Track& labelled = trace.catalog[trace.events().at(0).track];
  EXPECT_EQ(labelled.name, "gpu");
  EXPECT_NE(labelled.tid, trace.catalog[trace.events().at(1).track].tid);
}

TEST(JsonReader, AnIdIsTheSameHoweverItIsWritten) {
  test::Trace trace;
  trace.read(reader_format(), R"([{"ph":"i","ts":1,"tid":7},{"ph":"i","ts":2,"tid":"7"},{"ph":"i","ts":3,"tid":7.0}])");
  ASSERT_EQ(trace.events().size(), 3U);
  for (const Event& event : trace.events()) EXPECT_EQ(trace.catalog[event.track].tid, 7);
}

TEST(JsonReader, FillsClocksAndFlows) {
  test::Trace trace;
  trace.read(reader_format(), R"({"baseTimeNanoseconds":1719853884000000001,"traceEvents":[
      {"ph":"X","ts":1,"dur":1,"bind_id":"0x5","flow_out":true},{"ph":"X","ts":2,"dur":1,"bind_id":"0x5","flow_in":true}],
      "metadata":{"clock-domain":"LINUX_CLOCK_MONOTONIC"}})");
  EXPECT_EQ(trace.catalog.info.offset_to(Clock::kRealtime), 1719853884000000001);
  EXPECT_EQ(trace.catalog.info.offset_to(Clock::kMonotonic), 0);
  EXPECT_EQ(find_attribute(trace.events().at(0).attributes(), AttributeKind::kFlow).value().bits,
            find_attribute(trace.events().at(1).attributes(), AttributeKind::kFlowEnd).value().bits);
}

TEST(JsonReader, EveryPrefixIsReadOrRefused) {
  const std::string whole = test::testdata("chrome-json/cases/lisp-tracer.json");
  size_t most_events = 0;
  for (size_t size = 0; size <= whole.size(); ++size) {
    test::Trace trace;
    test::input_error_of([&] { trace.read(reader_format(), whole.substr(0, size)); });
    EXPECT_GE(trace.events().size(), most_events) << size;
    most_events = trace.events().size();
  }
  EXPECT_EQ(most_events, 3U);
}

}  // namespace
}  // namespace traceconv::chrome_json
