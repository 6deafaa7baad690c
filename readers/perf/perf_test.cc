#include <gtest/gtest.h>

#include <random>

#include "app/testing/harness.h"
#include "readers/perf/format.h"
#include "readers/perf/range_history.h"
#include "readers/perf/sample.h"

namespace traceconv::perf {
namespace {

using test::Bytes;

TEST(PerfRangeHistory, AgreesWithAPlainSearch) {
  std::mt19937 random(1);
  PagedVector<RangeHistory::Change> changes;
  for (uint32_t i = 1; i <= 60; ++i) {
    const uint64_t start = random() % 50;
    changes.push_back({i / 3, {start, start + 1 + random() % 12}, {MappingId{i}}});
  }
  const auto plain_search = [&](uint64_t address, Moment moment) {
    MappingId latest = MappingId::kNone;
    for (const RangeHistory::Change& change : changes) {
      if (change.moment <= moment && change.addresses.holds(address)) latest = change.region.mapping;
    }
    return latest;
  };
  const RangeHistory history(changes);
  for (uint64_t address = 0; address < 70; ++address) {
    for (Moment moment = 0; moment < 23; ++moment) {
      const RangeHistory::Found found = history.find(address, moment);
      ASSERT_EQ(found.region.mapping, plain_search(address, moment)) << address << " at " << moment;
      ASSERT_TRUE(found.addresses.holds(address) && found.moments.holds(moment));
      // Caches rely on the answer holding up to the edges.
      ASSERT_EQ(found.region.mapping, plain_search(found.addresses.from, found.moments.from));
      ASSERT_EQ(found.region.mapping, plain_search(found.addresses.to - 1, found.moments.to - 1));
    }
  }
}

TEST(PerfSample, ReadsEveryFieldInEitherByteOrder) {
  const EventInfo event{.attr = {.sample_type = (kSampleWeightParts - 1),
                                 .read_format = kReadGroup | kReadId | kReadLost | kReadTimeEnabled,
                                 .branch_sample_type = kBranchHardwareIndex | kBranchCounters,
                                 .user_registers = 0b101,
                                 .interrupt_registers = 0b1}};
  for (const ByteOrder order : {ByteOrder::kLittle, ByteOrder::kBig}) {
    Bytes body(order);
    body.u64(9).u64(0x1000).u32(7).u32(8).u64(500).u64(1).u64(9).u64(9).u32(3).u32(0).u64(42);  // To the period.
    body.u64(2).u64(99).u64(10).u64(9).u64(0).u64(20).u64(11).u64(0);                           // Two counters.
    body.u64(1).u64(0x1000).u32(4).raw("abcd");                                                 // Callchain, raw.
    body.u64(1).u64(99).u64(0x2000).u64(0x3000).u64(0).u64(99);                                 // One branch.
    body.u64(2).u64(70).u64(71).u64(16).raw("01234567unused..").u64(8);                         // Registers, stack.
    body.u64(2).u64(3).u64(4).u64(2).u64(99).u64(5).u64(6).u64(7).u64(8).u64(8).zeros(8);       // The rest.
    ByteCursor in = body.cursor("t");
    Sample sample;
    parse_sample(event, 2, in, sample);
    EXPECT_TRUE(in.empty());
    EXPECT_EQ(std::tuple(sample.origin.pid, sample.origin.tid, sample.origin.time, sample.origin.cpu, sample.period),
              std::tuple(7, 8, 500U, 3U, 42U));
    EXPECT_EQ(std::tuple(sample.counters.count, sample.counters.total(1), sample.counters.id(1)),
              std::tuple(2U, 20U, 11U));
    EXPECT_EQ(std::tuple(sample.callchain[0], sample.branches[0], sample.user_registers[1]),
              std::tuple(0x1000U, 0x2000U, 71U));
    EXPECT_EQ(sample.raw, "abcd");
    EXPECT_EQ(sample.user_stack, "01234567");
    EXPECT_EQ(sample.extras, (std::array<uint64_t, 8>{1, 2, 3, 4, 5, 6, 7, 8}));
  }
}

Bytes file_header(uint64_t attr_size, uint64_t attr_bytes, uint64_t data_offset) {
  return Bytes().raw("PERFILE2").u64(104).u64(attr_size).u64(104).u64(attr_bytes).u64(data_offset).u64(8).zeros(48);
}

TEST(PerfHeader, SaysWhereAndWhyItIsDamaged) {
  const struct {
    Bytes file;
    const char* error;
  } cases[] = {
      {Bytes().raw("PERFUMES").u64(16), "t: byte 0: not a perf recording: it must start with PERFILE2"},
      {Bytes().raw("PERFILE2"), "t: byte 8: header size needs 8 bytes, 0 remain"},
      {Bytes().raw("PERFILE2").u64(17), "t: byte 8: the header size is 17, not 104 (file) or 16 (pipe)"},
      {Bytes().raw("PERFILE2").u64(16), "t: byte 16: the recording describes no event"},
      {Bytes().raw("PERFILE2").u64(104).u64(80).u32(0), "t: byte 24: attr section needs 8 bytes, 4 remain"},
      {file_header(0, 80, 184), "t: byte 16: an attr entry has 0 bytes, and needs 80"},
      {file_header(80, 0, 184), "t: byte 24: the header lists no event"},
      {file_header(80, UINT64_MAX, 184),
       "t: byte 104: the attr section needs 18446744073709551615 bytes from byte 104, but the file has 104"},
      {file_header(80, 80, 184).u32(1).u32(8).zeros(72),
       "t: byte 104: event attributes have 8 bytes, and the smallest have 64"},
      {file_header(80, 80, 999).zeros(80),
       "t: byte 40: the records are said to start at byte 999, in a file of 184 bytes"},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(test::input_error_of([&] { test::Trace().read(reader_format(), c.file.str(), "t"); }), c.error);
  }
}

// The harness also checks the watermarks and each row's type and track.
TEST(PerfReader, SurvivesRandomDamage) {
  std::mt19937 random(1);
  for (const char* name : {"group-leader", "pipe-tracepoints", "switch-events", "zstd", "big-endian", "two-events"}) {
    const std::string whole = test::testdata(std::string("perf/") + name + ".data");
    int salvaged = 0;
    for (int round = 0; round < 40; ++round) {
      std::string bytes = whole;
      for (int i = 0; i < 1 + round * round / 4; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
      test::Trace trace;
      trace.options.symbols.enabled = false;
      test::input_error_of([&] { trace.read(reader_format(), bytes); });
      salvaged += trace.events().empty() ? 0 : 1;
    }
    EXPECT_GT(salvaged, 0) << name;
  }
}

}  // namespace
}  // namespace traceconv::perf
