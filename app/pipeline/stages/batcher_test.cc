#include "app/pipeline/stages/batcher.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace traceconv {
namespace {

std::shared_ptr<Chunk> numbered_events(uint64_t first, size_t count, size_t padding = 0) {
  auto chunk = std::make_shared<Chunk>();
  for (uint64_t i = first; i < first + count; ++i)
    chunk->add({.value = i}, {.name = fmt::format("{:08}", i), .fields = std::string(padding, 'x')});
  return chunk;
}

TEST(Batcher, CutsAtTheSamePlacesHoweverTheEventsCome) {
  const struct {
    size_t padding;
    std::vector<size_t> sizes;
  } cases[] = {{0, {8192, 8192, 3616}}, {92, {5243, 5243, 5243, 4271}}};
  for (const auto& c : cases) {
    for (const std::vector<size_t>& pieces : {std::vector<size_t>{20'000}, {1, 5000, 7, 9000, 992, 5000}}) {
      std::vector<ChunkPtr> batches;
      Batcher batcher([&](const ChunkPtr& batch) { batches.push_back(batch); });
      uint64_t number = 0;
      for (const size_t count : pieces)
        batcher.add(numbered_events(std::exchange(number, number + count), count, c.padding));
      batcher.finish();

      std::vector<size_t> sizes;
      number = 0;
      for (ChunkPtr& batch : batches) {
        sizes.push_back(batch->events.size());
        for (const Event& event : batch->events) ASSERT_EQ(event.name(), fmt::format("{:08}", number++));
        batch = nullptr;  // The next must not lean on it.
      }
      EXPECT_EQ(sizes, c.sizes);
    }
  }
}

TEST(Batcher, BorrowsFromAFullBatchButLetsAThinOneGo) {
  Batcher batcher([](const ChunkPtr& /*batch*/) {});
  const auto is_kept = [&](const ChunkPtr& batch) {
    batcher.add(batch);
    return batch.use_count() > 1;
  };
  EXPECT_FALSE(is_kept(numbered_events(0, 10)));
  EXPECT_TRUE(is_kept(numbered_events(0, 5000)));
  EXPECT_TRUE(is_kept(numbered_events(0, 10, 30'000)));
}

}  // namespace
}  // namespace traceconv
