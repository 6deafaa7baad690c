#include "app/pipeline/sort/sorter.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace traceconv {
namespace {

struct Sorted {
  std::vector<std::pair<int64_t, uint64_t>> events;  // Time, and number in the order of arrival.
  std::vector<size_t> batch_sizes;
  size_t before_finish = 0;  // Of the events.
  int64_t in_turn_ns = 0;
};

// Events arrive up to `lateness` late, with many equal times, and their names say which they are.
Sorted sort_random_events(unsigned threads, uint64_t memory, int64_t lateness, bool watermarks) {
  constexpr uint64_t kEvents = 200'000;
  MemoryBudget budget(memory);
  WorkerPool pool(threads);
  Sorted sorted;
  Sorter sorter(pool, budget, "", [&](const ChunkPtr& batch) {
    sorted.batch_sizes.push_back(batch->events.size());
    for (const Event& event : batch->events) {
      if (event.name() == std::to_string(event.value)) sorted.events.emplace_back(event.time_ns, event.value);
    }
  });
  std::mt19937_64 random(1);
  const std::string padding(100, 'x');
  for (uint64_t number = 0; number < kEvents;) {
    std::shared_ptr<Chunk> chunk = Chunk::create();
    int64_t first_ns = kInt64Max;
    for (const uint64_t end = std::min(kEvents, number + 1 + random() % 3000); number < end; ++number) {
      const int64_t time_ns = static_cast<int64_t>(number / 8) - static_cast<int64_t>(random() % lateness);
      first_ns = std::min(first_ns, time_ns);
      chunk->add({.time_ns = time_ns, .value = number}, {.name = std::to_string(number), .fields = padding});
    }
    sorter.add(std::move(chunk), first_ns, 0);
    if (watermarks) sorter.release(static_cast<int64_t>(number / 8) - lateness);
  }
  sorter.drain();
  sorted.before_finish = sorted.events.size();
  sorted.in_turn_ns = pool.cpu_time().in_turn_ns;
  const int64_t no_offset = 0;
  sorter.finish({&no_offset, 1});
  EXPECT_EQ(sorted.events.size(), kEvents);
  return sorted;
}

TEST(Sorter, IsStableAndCutsTheSameBatchesHoweverItRuns) {
  constexpr uint64_t kSpillsOften = 1;  // The sorter's least share, which also makes it merge spilled runs.
  for (const int64_t lateness : {1, 5'000}) {
    const Sorted in_memory = sort_random_events(1, uint64_t{1} << 30, lateness, false);
    EXPECT_TRUE(std::is_sorted(in_memory.events.begin(), in_memory.events.end()));
    for (const auto& [threads, watermarks] : {std::pair(1U, false), std::pair(4U, false), std::pair(4U, true)}) {
      SCOPED_TRACE(testing::Message() << lateness << " late, " << threads << " threads, watermarks " << watermarks);
      const Sorted spilled = sort_random_events(threads, kSpillsOften, lateness, watermarks);
      EXPECT_TRUE(spilled.events == in_memory.events);
      EXPECT_EQ(spilled.batch_sizes, in_memory.batch_sizes);
    }
  }
}

TEST(Sorter, StreamsTheSameBatchesWhenWorkersMerge) {
  constexpr uint64_t kNeverSpills = uint64_t{1} << 30;
  for (const int64_t lateness : {1, 1'000}) {
    const Sorted held = sort_random_events(1, kNeverSpills, lateness, false);
    for (const unsigned threads : {4U, 16U}) {
      const Sorted streamed = sort_random_events(threads, kNeverSpills, lateness, true);
      EXPECT_GT(streamed.in_turn_ns, 0);
      EXPECT_GT(streamed.before_finish, streamed.events.size() * 9 / 10);
      EXPECT_TRUE(streamed.events == held.events);
      EXPECT_EQ(streamed.batch_sizes, held.batch_sizes);
    }
  }
}

}  // namespace
}  // namespace traceconv
