#include <gtest/gtest.h>

#include "app/testing/harness.h"
#include "converter/base/compression.h"
#include "converter/ir/attributes.h"
#include "readers/perfetto/format.h"

// Field numbers are spelled out here, so that a wrong one in the schema cannot cancel itself.
namespace traceconv::perfetto {
namespace {

using std::string;
using test::Bytes;

string num(uint32_t field, uint64_t value) { return Bytes().varint(field << 3).varint(value).str(); }
string msg(uint32_t field, const string& body) {
  return Bytes().varint(field << 3 | 2).varint(body.size()).raw(body).str();
}
string packet(const string& body, uint32_t sequence = 1) { return msg(1, num(10, sequence) + body); }
string instant(uint64_t time, const string& name, const string& in_packet = "", uint32_t sequence = 1) {
  return packet(num(8, time) + msg(11, num(9, 3) + msg(23, name)) + in_packet, sequence);
}
string interned_instant(uint64_t time, uint64_t iid, uint32_t sequence = 1) {
  return packet(num(8, time) + num(13, 2) + msg(11, num(9, 3) + num(10, iid)), sequence);
}
string define_name(uint64_t iid, const string& name) { return msg(12, msg(2, num(1, iid) + msg(2, name))); }
string reading(uint32_t clock, uint64_t time, const string& more = "") {
  return msg(1, num(1, clock) + num(2, time) + more);
}
string packed(Codec codec, const string& packets) {
  Buffer bytes;
  compress(codec, 1, packets, bytes);
  return msg(1, msg(codec == Codec::kZlib ? 50 : 133, string(bytes.view())));
}
string nested_annotation(int depth) {
  string inner = msg(10, "k") + num(4, 1);
  while (--depth > 0) inner = msg(10, "k") + msg(11, inner);
  return packet(num(8, 1) + msg(11, num(9, 3) + msg(23, "deep") + msg(4, inner)));
}

// "name@time ... | loss=count ..."
string summary_of(const string& bytes) {
  test::Trace trace;
  trace.read(reader_format(), bytes);
  string text;
  for (const Event& event : trace.events()) text += string(event.name()) + "@" + std::to_string(event.time_ns) + " ";
  return text + "| " + trace.loss_counts();
}

struct Case {
  const char* name;
  string input;
  const char* summary;
};

void check(std::initializer_list<Case> cases) {
  for (const Case& c : cases) EXPECT_EQ(summary_of(c.input), c.summary) << c.name;
}

const string kClear = num(13, 1);
const string kDropped = num(42, 1);

TEST(PerfettoReader, KeepsStateForEachSequence) {
  check({
      {"one iid, two sequences",
       packet(kClear + define_name(1, "a")) + packet(kClear + define_name(1, "b"), 2) + interned_instant(1, 1) +
           interned_instant(2, 1, 2),
       "a@1 b@2 | "},
      {"a sparse iid", packet(kClear + define_name(UINT64_MAX, "a")) + interned_instant(1, UINT64_MAX), "a@1 | "},
      {"a clear forgets", packet(kClear + define_name(1, "a")) + packet(kClear) + interned_instant(1, 1),
       "@1 | perfetto.missing_definition=1"},
      {"before the first clear", interned_instant(1, 1) + instant(2, "plain"), "plain@2 | perfetto.no_state=1"},
      {"after a drop",
       packet(kClear + define_name(1, "a")) + instant(1, "plain", kDropped) + interned_instant(2, 1) +
           packet(kClear + define_name(1, "b")) + interned_instant(3, 1),
       "plain@1 b@3 | perfetto.no_state=1 perfetto.recorder_lost=1"},
      {"the first packet always says dropped", instant(1, "a", kDropped), "a@1 | "},
  });
}

// Workers outline plain packets, but not those inside a compressed one.
TEST(PerfettoReader, ReadsAnOutlinedEventAsItReadsAnyOther) {
  const auto interned = [](uint32_t table, const string& text) { return msg(table, num(1, 1) + msg(2, text)); };
  const string definitions =
      packet(kClear + msg(12, interned(1, "cat") + interned(2, "name") + interned(3, "key") + interned(29, "text")));
  const string fields[] = {
      num(9, 3),                                                  // An instant.
      num(3, 1),                                                  // An interned category,
      msg(22, "other"),                                           // and a plain one.
      num(10, 1),                                                 // Names likewise.
      msg(23, "plain"),                                           //
      num(10, (uint64_t{1} << 32) + 1),                           // An id that only looks defined in 32 bits.
      num(12, 7),                                                 // An extra counter value.
      msg(4, num(1, 1) + num(4, 5)),                              // Arguments: with an interned key,
      msg(4, msg(10, "own") + msg(9, "[1]")),                     // with JSON,
      msg(4, num(1, 1) + num(17, 1)),                             // with an interned value,
      msg(4, msg(10, "outer") + msg(11, num(1, 1) + num(2, 1))),  // with an interned key inside,
      msg(4, "\x0a\x05"),                                         // and one that is cut short.
  };
  const auto read = [](const string& bytes, bool wants_args) {
    test::Trace trace;
    trace.wants_args = wants_args;
    trace.read(reader_format(), bytes);
    string text;
    for (const Event& event : trace.events()) {
      text.append(trace.catalog[event.type].category).append("/").append(event.name()).append(":");
      text.append(event.attributes()).append(" ");
    }
    return text + trace.loss_counts();
  };
  EXPECT_EQ(read(definitions + packet(num(8, 1) + msg(11, fields[0] + fields[1] + fields[3] + fields[7])), true),
            "cat/name:" + string("\0\3key\2\x0a ", 8));
  for (const string& first : fields) {
    for (const string& second : fields) {
      string packets = definitions;
      packets += packet(num(8, 1) + msg(11, string(fields[0]).append(first).append(second)));
      packets += packet(num(8, 2) + msg(11, string(first).append(second).append(fields[0])));
      for (const bool wants_args : {true, false})
        EXPECT_EQ(read(packets, wants_args), read(packed(Codec::kZstd, packets), wants_args));
    }
  }
}

TEST(PerfettoReader, ResolvesClocks) {
  const string monotonic = num(58, 3);
  const string incremental =
      packet(kClear + msg(59, num(58, 64)) + msg(6, reading(64, 5, num(3, 1) + num(4, 1000)) + reading(3, 5000)));
  const string to_boottime = packet(msg(6, reading(3, 100) + reading(6, 1100)));
  check({
      {"the latest snapshot not after the time",
       to_boottime + packet(msg(6, reading(3, 200) + reading(6, 5200))) + instant(50, "a", monotonic) +
           instant(199, "b", monotonic) + instant(200, "c", monotonic),
       "a@1050 b@1199 c@5200 | "},
      {"a chain, which another clock does not advance",
       incremental + to_boottime + instant(1, "a") + instant(9000, "b", monotonic) + instant(2, "c"),
       "a@7000 c@9000 b@10000 | "},
      {"the primary clock",
       packet(msg(6, reading(3, 100) + reading(6, 1100) + num(2, 3))) + instant(150, "a") +
           instant(1160, "b", num(58, 6)),
       "a@150 b@160 | "},
      {"another sequence's clock", incremental + to_boottime + instant(1, "a", num(58, 64), 2),
       "| perfetto.no_clock=1"},
      {"no snapshot", instant(1, "a", monotonic), "| perfetto.no_clock=1"},
      {"times that overflow", incremental + to_boottime + instant(INT64_MAX, "a"), "a@9223372036854775807 | "},
  });
}

TEST(PerfettoReader, SaysWhichClocksTheTraceHas) {
  test::Trace trace;
  trace.read(reader_format(), packet(msg(6, reading(6, 1100) + reading(3, 100) + reading(1, 9000) + num(2, 3))));
  const TraceInfo& info = trace.catalog.info;
  EXPECT_EQ(info.offset_to(Clock::kMonotonic), 0);
  EXPECT_EQ(info.offset_to(Clock::kBoottime), 1000);
  EXPECT_EQ(info.offset_to(Clock::kRealtime), 8900);
  EXPECT_EQ(info.offset_to(Clock::kMonotonicRaw), std::nullopt);
}

TEST(PerfettoReader, BoundsCompressionAndNesting) {
  const string a = instant(1, "a");
  const string b = instant(2, "b");
  check({
      {"state runs on through both codecs",
       packed(Codec::kZlib, packet(kClear + define_name(1, "a"))) + packed(Codec::kZstd, interned_instant(1, 1)),
       "a@1 | "},
      {"two deep", packed(Codec::kZlib, packed(Codec::kZstd, a) + b), "a@1 b@2 | "},
      {"three deep", packed(Codec::kZlib, packed(Codec::kZlib, packed(Codec::kZlib, a))) + b,
       "b@2 | perfetto.bad_packet=1"},
      {"a bomb", packed(Codec::kZstd, string((64 << 20) + 1, '\0')) + b, "b@2 | perfetto.bad_packet=1"},
      {"not zlib", msg(1, msg(50, "text")) + b, "b@2 | perfetto.bad_packet=1"},
      {"cut inside", packed(Codec::kZlib, a + b.substr(0, 5)), "a@1 | perfetto.bad_packet=1"},
      {"arguments at the limit", nested_annotation(200), "deep@1 | "},
      {"arguments beyond it", nested_annotation(201) + b, "b@2 | perfetto.bad_packet=1"},
  });
}

TEST(PerfettoReader, KeepsWholePacketsAroundDamage) {
  const string a = instant(1, "a");
  const string rest = instant(2, "b") + instant(3, "c") + instant(4, "d");
  for (size_t size = 1; size < a.size(); ++size) {
    EXPECT_EQ(summary_of(a + a.substr(0, size)), "a@1 | perfetto.cut_short=1") << size;
  }
  check({
      {"zeros", a + string(1000, '\0') + rest, "a@1 b@2 c@3 d@4 | perfetto.hole=1"},
      {"a length past the end", a + "\x0a\xff\xff\x7f" + rest, "a@1 b@2 c@3 d@4 | perfetto.hole=1"},
      {"a length beyond the limit", a + "\x0a" + string(9, '\xff') + "\x01" + rest,
       "a@1 b@2 c@3 d@4 | perfetto.hole=1"},
      {"a bad event", packet(num(8, 1) + msg(11, "\x12\x7f")) + a, "a@1 | perfetto.bad_packet=1"},
      {"wrong wire types", packet(num(8, 1) + msg(11, num(9, 3) + num(23, 5) + msg(11, "x"))),
       "@1 | perfetto.unknown_field=1"},
      {"arrays of two lengths",
       packet(msg(1, msg(4, msg(1, "\x01\x01") + msg(2, "\x01") + msg(3, "\x05") + msg(4, "\x01")))),
       "@1 | perfetto.bad_packet=1"},
  });
}

TEST(PerfettoReader, CountsWhatItDoesNotDecode) {
  test::Trace trace;
  trace.read(reader_format(), packet(msg(56, "")) + packet(msg(999, "")) + packet(msg(999, "")) +
                                  packet(msg(1, msg(2, num(1, 5) + msg(4000, "")))) +
                                  packet(num(8, 1) + msg(11, num(9, 3) + msg(1234, ""))) +
                                  packet(num(8, 1) + msg(11, msg(6, num(2, 'O')))));
  string names;
  for (const Loss& loss : trace.losses.list()) {
    for (const auto& [name, count] : loss.by_name) names += name + "=" + std::to_string(count) + ";";
  }
  EXPECT_EQ(names, "ftrace event 4000=1;legacy phase O=1;TrackEvent 1234=1;heap_graph=1;payload 999=2;");
}

TEST(PerfettoReader, LeavesNoHalfArgumentBehind) {
  test::Trace trace;
  trace.read(reader_format(), nested_annotation(201) + instant(2, "b"));
  ASSERT_EQ(trace.events().size(), 1U);
  EXPECT_EQ(trace.events()[0].attributes(), "");
}

TEST(PerfettoReader, TellsPacketsFromText) {
  const auto match = [](const string& bytes) { return reader_format().sniff(*Input::from_bytes("t", bytes), {}); };
  EXPECT_EQ(match(instant(1, "a")), Match::kLikely);
  EXPECT_EQ(match(msg(1, msg(33, string(100'000, '\0')))), Match::kMaybe);
  EXPECT_EQ(match("\n{\"traceEvents\": []}"), Match::kNo);
  EXPECT_EQ(match("\n\n# tracer: nop\n"), Match::kNo);
  EXPECT_EQ(match(msg(1, num(1, 1) + num(2, 2)) + msg(2, num(1, 1))), Match::kNo);  // The start of a pprof profile.
  EXPECT_EQ(match(""), Match::kNo);
}

}  // namespace
}  // namespace traceconv::perfetto
