#include <gtest/gtest.h>

#include "app/testing/harness.h"
#include "converter/ir/attributes.h"
#include "readers/nettrace/format.h"
#include "schemas/nettrace.h"

namespace traceconv::nettrace {
namespace {

using nettrace_wire::BlockKind;
using test::Bytes;
using namespace std::string_literals;

std::string sized16(const std::string& bytes) { return Bytes().u16(bytes.size()).raw(bytes).str(); }
std::string text(std::string_view utf8) { return Bytes().varint(utf8.size()).raw(utf8).str(); }
std::string field(std::string_view name, const std::string& type) { return sized16(text(name) + type); }

std::string utf16(std::string_view ascii) {
  Bytes units;
  for (const char c : ascii) units.u16(c);
  return units.u16(0).str();
}

// A version 6 file with 1,000 ticks a second, and thread 1 as pid 10, tid 11.
class V6File {
 public:
  V6File() {
    bytes_.raw("Nettrace").u32(0).u32(6).u32(0);
    block(BlockKind::kTrace, Bytes().zeros(16).u64(0).u64(1000).u32(8).u32(0));
    block(BlockKind::kThreads, Bytes().raw(sized16("\x01\x02\x0a\x03\x0b")));
  }

  V6File& block(BlockKind kind, const Bytes& body) {
    bytes_.u32(static_cast<uint32_t>(kind) << 24 | body.str().size()).raw(body.str());
    return *this;
  }

  V6File& declare(int id, std::string_view provider, int event_id, std::string_view name,
                  const std::vector<std::string>& fields = {}) {
    Bytes row;
    row.varint(id).raw(text(provider)).varint(event_id).raw(text(name)).u16(fields.size());
    for (const std::string& declaration : fields) row.raw(declaration);
    return block(BlockKind::kMetadata, Bytes().u16(0).raw(sized16(row.u16(0).str())));
  }

  V6File& stack(uint32_t id, uint64_t address) {
    return block(BlockKind::kStacks, Bytes().u32(id).u32(1).u32(8).u64(address));
  }

  // A block of one row, with an uncompressed header.
  V6File& row(int id, int64_t ticks, const Bytes& payload, int stack = 0, int labels = 0) {
    Bytes body;
    body.u16(20).u16(0).u64(ticks).u64(ticks).u32(0).u32(id).u32(++sequence).u64(1).u64(1).u32(0).u32(stack);
    return block(BlockKind::kEvents, body.u64(ticks).u32(labels).u32(payload.str().size()).raw(payload.str()));
  }

  std::string finish() { return block(BlockKind::kEnd, Bytes()).bytes_.str(); }

  uint32_t sequence = 0;

 private:
  Bytes bytes_;
};

std::string leaf_of(test::Trace& trace, const Event& event) {
  const Frame& frame = trace.catalog[event.stack()[0]];
  const std::span<const Line> lines = trace.catalog[frame.symbol()].lines;
  const std::string& module = trace.catalog[trace.catalog[frame.mapping].module].path;
  return module + "!" + std::string(lines.empty() ? "?" : trace.catalog[lines[0].function]);
}

TEST(NetTraceReader, RefusesWhatItCannotRead) {
  const std::string v6 = "Nettrace"s + Bytes().u32(0).u32(6).u32(0).u32(1 << 24 | 40).zeros(24).str();
  const struct {
    std::string bytes;
    const char* error;
  } cases[] = {
      {Bytes().u32(20).raw("!FastSerialization.1").str(),
       "input: byte 0: this is a .netperf file, of .NET Core 2; only its successor, .nettrace, is supported"},
      {"hello", "input: byte 0: this is no NetTrace file: it does not start with \"Nettrace\""},
      {Bytes().raw("Nettrace").u32(0).u32(7).str(), "input: byte 16: NetTrace version 7 is not supported"},
      {v6, "input: byte 24: the Trace block needs 40 bytes, 24 remain"},
      {v6 + Bytes().u64(0).u32(8).u32(0).str(), "input: byte 56: the tick rate is 0"},
      {v6 + Bytes().u64(1).u32(0).u32(0).str(), "input: byte 60: the pointer size is 0, not 4 or 8"},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(test::input_error_of([&] { test::Trace().read(reader_format(), c.bytes); }), c.error);
  }
}

TEST(NetTraceReader, AcceptsOneCollectsQuirks) {
  V6File file;
  const std::string bare_text = field("Name", "\x17");
  file.declare(1, "Universal.System", 0, "ExistingProcess", {bare_text})
      .declare(2, "Universal.System", 3, "ProcessMapping")
      .declare(3, "Universal.System", 4, "ProcessSymbol")
      .declare(4, "Universal.Events", 1, "cpu", {field("Value", "\x15")})
      .declare(5, "Universal.Events", 2, "cswitch", {field("Value", "\x15")});
  file.row(1, 0, Bytes().varint(1).raw(sized16("app")).u16(0))
      .row(2, 0, Bytes().varint(5).varint(0x1000).varint(0x2000).varint(0).raw(sized16("/a")).varint(0).u16(0).u16(0))
      .row(3, 0, Bytes().varint(1).varint(5).varint(0x1100).varint(0x110f).raw(sized16("f")))
      .stack(1, 0x110f)
      .stack(2, 0x1110)
      .block(BlockKind::kLabels,
             Bytes().u32(1).u32(1).u8(5).raw(text("Error") + text("")).u8(0x86).raw(text("n")).u8(5))
      .row(4, 2, Bytes().varint(3), 1, 1)
      .row(5, 4, Bytes().varint(2), 2);
  test::Trace trace;
  trace.read(reader_format(), file.finish());

  ASSERT_EQ(trace.events().size(), 2);
  const Event& cpu = trace.events()[0];
  EXPECT_TRUE(trace.catalog[cpu.type].is_main);
  EXPECT_EQ(cpu.time_ns, 2'000'000);
  EXPECT_EQ(cpu.value, 3'000'000);
  EXPECT_EQ(leaf_of(trace, cpu), "/a!f");
  EXPECT_EQ(find_attribute(cpu.attributes(), AttributeKind::kLabel, "n")->bits, 5);
  EXPECT_FALSE(find_attribute(cpu.attributes(), AttributeKind::kLabel, "Error"));
  EXPECT_EQ(trace.catalog[trace.catalog[cpu.track].process].name, "app");
  const Event& wait = trace.events()[1];
  EXPECT_TRUE(trace.catalog[wait.type].is_off_cpu);
  EXPECT_EQ(wait.value, 2'000'000);
  EXPECT_EQ(leaf_of(trace, wait), "/a!?");
  EXPECT_EQ(trace.loss_counts(), "");
}

TEST(NetTraceReader, NamesAReusedAddressByTime) {
  const auto method = [](std::string_view name) {
    return Bytes().u64(1).u64(2).u64(0x500).u32(16).u64(0).raw(utf16("N") + utf16(name) + utf16("void ()"));
  };
  V6File file;
  file.declare(1, "Microsoft-Windows-DotNETRuntime", 144, "")
      .declare(2, "Microsoft-Windows-DotNETRuntimeRundown", 144, "")
      .declare(3, "P", 1, "E")
      .stack(1, 0x505);
  file.row(3, 1, Bytes(), 1).row(1, 2, method("Old")).row(3, 3, Bytes(), 1).row(2, 4, method("New"));
  test::Trace trace;
  trace.read(reader_format(), file.finish());
  EXPECT_EQ(leaf_of(trace, trace.events()[0]), "!N.Old()");
  EXPECT_EQ(leaf_of(trace, trace.events()[2]), "!N.New()");
}

TEST(NetTraceReader, DecodesEachKindOfField) {
  const auto bytes = [](const std::string& value) { return Bytes().u32(value.size()).raw(value); };
  const struct {
    const char* name;
    std::string type;
    Bytes payload;
    Bytes packed;
    const char* losses = "";
  } cases[] = {
      {"varint", "\x14", Bytes().u8(5), Bytes().u64(-3)},
      {"fixed text", "\x16\x17\x04\x00"s, Bytes().raw("ab\0c"s), bytes("ab")},
      {"bad UTF-8", "\x13\x17", Bytes().raw(sized16("\xff")), bytes("\ufffd")},
      {"array", "\x13\x08", Bytes().u16(2).u16(7).u16(8), Bytes().u32(2).u16(7).u16(8)},
      {"__data_loc", "\x19\x17", Bytes().u16(4).u16(3).raw("hi\0"s), bytes("hi")},
      {"__rel_loc", "\x18\x06", Bytes().u16(0).u16(2).u8(1).u8(2), Bytes().u32(2).u8(1).u8(2)},
      {"bool of one byte", "\x03", Bytes().u8(1), Bytes().u8(1)},
      {"bytes left over", "\x06", Bytes().u8(1).raw("xy"), Bytes().u8(1).u32(2).raw("xy")},
      {"unknown type", "\x63", Bytes().raw("xy"), bytes("xy")},
      {"false count", "\x13\x0c", Bytes().u16(0xffff), bytes("\xff\xff"), "nettrace.undecoded_payload=1"},
      {"beyond the end", "\x19\x17", Bytes().raw("zzzz"), bytes("zzzz"), "nettrace.undecoded_payload=1"},
      {"arrays too deep", std::string(500, '\x13') + "\x06", Bytes().raw("x"), bytes("x")},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    test::Trace trace;
    trace.read(reader_format(), V6File().declare(1, "P", 1, "E", {field("f", c.type)}).row(1, 1, c.payload).finish());
    ASSERT_EQ(trace.events().size(), 1);
    EXPECT_EQ(trace.events()[0].fields(), c.packed.str());
    EXPECT_EQ(trace.loss_counts(), c.losses);
  }
}

TEST(NetTraceReader, GoesOnAfterDamage) {
  const struct {
    void (*damage)(V6File&);
    size_t events;
    const char* losses;
  } cases[] = {
      {[](V6File& f) { f.sequence = 40; }, 1, "nettrace.recorder_lost=40"},
      {[](V6File& f) { f.row(9, 1, Bytes()); }, 1, "nettrace.undeclared=1"},
      {[](V6File& f) { f.row(1, 1, Bytes(), 9, 9); }, 2, "nettrace.missing_stack=2"},
      {[](V6File& f) { f.block(BlockKind::kStacks, Bytes().u32(1).u32(~0U).u32(~0U)); }, 1, "nettrace.damaged_block=1"},
      {[](V6File& f) { f.block(BlockKind::kEvents, Bytes().u16(0)); }, 1, "nettrace.damaged_block=1"},
      {[](V6File& f) { f.block(static_cast<BlockKind>(77), Bytes().u8(1)); }, 1, "nettrace.unknown_block=1"},
      {[](V6File& f) { f.declare(2, "Universal.System", 3, "M").row(2, 1, Bytes()); }, 1, "nettrace.bad_bookkeeping=1"},
  };
  for (const auto& c : cases) {
    V6File file;
    c.damage(file.declare(1, "P", 1, "E"));
    test::Trace trace;
    trace.read(reader_format(), file.row(1, 2, Bytes()).finish());
    EXPECT_EQ(trace.events().size(), c.events) << c.losses;
    EXPECT_EQ(trace.loss_counts(), c.losses);
  }
}

TEST(NetTraceReader, KeepsWholeEventsWhereverTheFileIsCut) {
  const size_t header_size = V6File().finish().size();
  const std::string whole = V6File().declare(1, "P", 1, "E").row(1, 1, Bytes()).row(1, 2, Bytes()).finish();
  size_t events = 0;
  for (size_t size = header_size; size < whole.size(); ++size) {
    test::Trace trace;
    trace.read(reader_format(), whole.substr(0, size));
    EXPECT_EQ(trace.loss_counts(), "nettrace.cut_short=1") << size;
    EXPECT_GE(trace.events().size(), events);
    events = trace.events().size();
  }
  EXPECT_EQ(events, 2);
}

}  // namespace
}  // namespace traceconv::nettrace
