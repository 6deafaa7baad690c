// Sorted series of events, and their stable merge.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "app/pipeline/sort/spill.h"
#include "converter/base/worker_pool.h"

namespace traceconv {

// Events that are read in time order: one chunk, or blocks on disk.
class Run {
 public:
  // `first_ns` is the earliest time. A chunk is sorted when it is first read.
  Run(std::shared_ptr<Chunk> chunk, int64_t first_ns) : chunk_(std::move(chunk)), next_ns_(first_ns) {}
  Run(const SpillFile& file, std::vector<SpillBlock> blocks, int64_t first_ns)
      : next_ns_(first_ns), file_(&file), blocks_(std::move(blocks)) {}

  bool finished() const { return finished_; }
  bool is_in_memory() const { return file_ == nullptr; }
  int64_t next_ns() const { return next_ns_; }
  // Moves all its events in time. Only before it is read.
  void shift(int64_t offset_ns);

  // The next events, at least one. With a pool, the block after them is unpacked meanwhile.
  std::span<const Event> events(WorkerPool* pool) {
    if (unread_.empty()) load(pool);
    return unread_;
  }
  const std::shared_ptr<Chunk>& chunk() const { return chunk_; }  // What events() points into.
  void consume(size_t count, WorkerPool* pool) {
    unread_ = unread_.subspan(count);
    if (unread_.empty()) leave_chunk(pool);
    if (!finished_) next_ns_ = unread_.front().time_ns;
  }

  // These two are for a run in memory that has an event by `last_ns`.
  // What those events take as a run of their own and then in batches: their rows, and the chunk if they are its last.
  size_t memory_until(int64_t last_ns);
  Run split_off(int64_t last_ns);

  // For the reader of the run: which of its batches has borrowed chunk(). Cleared when the chunk changes.
  uint64_t borrowed_by = 0;

 private:
  size_t count_until(int64_t last_ns);
  void load(WorkerPool* pool);
  void leave_chunk(WorkerPool* pool);

  std::shared_ptr<Chunk> chunk_;
  std::span<const Event> unread_;
  int64_t next_ns_;
  int64_t shift_ns_ = 0;
  bool finished_ = false;

  const SpillFile* file_ = nullptr;
  std::vector<SpillBlock> blocks_;
  size_t next_block_ = 0;
  std::shared_ptr<Chunk> ahead_;
  Task unpacking_;
};

// Merges runs by time. Of equal times, those of the run that is earlier in the list come first.
class RunMerge {
 public:
  // Stops after the events at `last_ns`. `pool` may be null.
  RunMerge(std::span<Run* const> runs, int64_t last_ns, WorkerPool* pool);

  // Calls `take(events, run)` for each stretch of events that comes from one run.
  template <typename Take>
  void for_each(Take take) {
    while (heap_.front().run != nullptr) {
      Head& top = heap_.front();
      const Head& rival = heap_[1] < heap_[2] ? heap_[1] : heap_[2];
      // A rival that wins ties is later than the top, so this cannot overflow.
      const int64_t until_ns = rival.time_ns - (rival.order < top.order ? 1 : 0);
      const std::span<const Event> events = top.run->events(pool_);
      size_t count = 1;
      while (count < events.size() && events[count].time_ns <= until_ns) ++count;
      take(events.first(count), *top.run);
      top.run->consume(count, pool_);
      replace_top(head_of(top.run, top.order));
    }
  }

 private:
  struct Head {
    int64_t time_ns;
    size_t order;
    Run* run;  // Null in the place of a run that has no more; such heads sort last.
    bool operator<(const Head& other) const {
      return time_ns < other.time_ns || (time_ns == other.time_ns && order < other.order);
    }
  };

  Head head_of(Run* run, size_t order) const {
    if (run == nullptr || run->finished() || run->next_ns() > last_ns_) return {last_ns_, SIZE_MAX, nullptr};
    return {run->next_ns(), order, run};
  }

  void replace_top(const Head head) {
    size_t at = 0;
    for (size_t child = 1; child < heap_.size(); at = child, child = 2 * at + 1) {
      child += heap_[child + 1] < heap_[child] ? 1 : 0;
      if (!(heap_[child] < head)) break;
      heap_[at] = heap_[child];
    }
    heap_[at] = head;
  }

  int64_t last_ns_;
  WorkerPool* pool_;
  std::vector<Head> heap_;  // Of an odd size, at least 3, so a node has two children or none.
};

}  // namespace traceconv
