#include "converter/ir/catalog.h"

#include <gtest/gtest.h>

#include <set>

#include "app/testing/harness.h"

namespace traceconv {
namespace {

TEST(Catalog, GivesEqualTextOneIdAndRepairsIt) {
  test::Trace trace;
  Catalog& catalog = trace.catalog;
  EXPECT_EQ(catalog.intern(""), StringId::kNone);
  EXPECT_EQ(catalog.intern("main"), catalog.intern(std::string("main")));
  EXPECT_NE(catalog.intern("main"), catalog.intern("mainly"));
  EXPECT_EQ(catalog[catalog.intern("a\xff")], "a\uFFFD");
}

TEST(Catalog, TellsApartTypesThatDifferInOneMember) {
  test::Trace trace;
  const RecordType types[] = {
      {.name = "ab"},
      {.provider = "a", .name = "b"},
      {.name = "ab", .category = "c"},
      {.name = "ab", .fields = {{"f"}}},
      {.name = "ab", .fields = {{"f", FieldKind::kInt64}}},
      {.name = "ab", .fields = {{"f", FieldKind::kStruct, 0, {{"g"}}}}},
      {.name = "ab", .fields = {{"f", FieldKind::kStruct, 0, {{"h"}}}}},
      {.name = "ab", .metric = {.unit = "bytes"}},
      {.name = "ab", .is_main = true},
      {.name = "ab", .event_id = 0},
      {.name = "ab", .version = 1},
  };
  std::set<TypeId> ids;
  for (int round = 0; round < 2; ++round) {
    for (const RecordType& type : types) ids.insert(trace.catalog.intern(type));
  }
  EXPECT_EQ(ids.size(), std::size(types));
}

TEST(Catalog, AFrameIsItsMappingAddressAndRole) {
  test::Trace trace;
  Catalog& catalog = trace.catalog;
  const MappingId app = catalog.intern(Mapping{catalog.intern(Module{.path = "app"}), 0x1000, 0x2000});
  const MappingId lib = catalog.intern(Mapping{catalog.intern(Module{.path = "lib"}), 0x1000, 0x2000});
  const FrameId frame = catalog.intern_frame(app, 0x1010, true);
  EXPECT_EQ(catalog.intern_frame(app, 0x1010, true), frame);
  EXPECT_NE(catalog.intern_frame(app, 0x1010, false), frame);
  EXPECT_NE(catalog.intern_frame(lib, 0x1010, true), frame);
  EXPECT_EQ(catalog[frame].lookup_address(), 0x100fU);

  catalog.close_frames_of(app);
  catalog.name_frame(frame, catalog.intern_symbol("main"));
  EXPECT_EQ(catalog[catalog[catalog[frame].symbol()].lines.front().function], "main");
  EXPECT_EQ(catalog[frame].address, 0x1010U);
}

TEST(Catalog, WorkersThatAddTheSameFramesGetTheSameIds) {
  constexpr size_t kFrames = 2000;
  test::Trace trace(4);
  std::vector<std::vector<FrameId>> ids(4);
  trace.pool.for_each(ids.size(), [&](size_t worker) {
    for (size_t i = 0; i < kFrames; ++i) ids[worker].push_back(trace.catalog.intern_frame(std::to_string(i)));
  });
  for (const std::vector<FrameId>& seen : ids) EXPECT_EQ(seen, ids.front());
  EXPECT_EQ(trace.catalog.frame_limit(), kFrames + 1);
}

TEST(Catalog, IsChargedToTheBudget) {
  MemoryBudget budget(MemoryBudget::kSmallest);
  Catalog catalog(budget);
  const auto fill = [&] {
    for (int i = 0; i < 64; ++i) catalog.add(Process{.command_line = std::string(1 << 20, 'x')});
  };
  EXPECT_THROW(fill(), MachineError);
}

}  // namespace
}  // namespace traceconv
