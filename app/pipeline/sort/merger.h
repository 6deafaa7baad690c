#pragma once

#include <span>
#include <vector>

#include "app/pipeline/sort/run.h"
#include "app/pipeline/stages/batcher.h"

namespace traceconv {

// Merges runs into batches. While a trace streams, workers take turns to do that, and the sink gets the batches later.
class Merger {
 public:
  Merger(WorkerPool& pool, const MemoryBudget& budget, Batcher::Sink sink);

  // Takes the events up to `last_ns` out of the runs. Of equal times, those of the earlier run come first.
  void add(std::span<Run* const> runs, int64_t last_ns);
  // Passes on all but the last, incomplete batch.
  void drain() { jobs_.drain(); }
  void finish();

 private:
  struct Job {
    std::vector<Run> runs;
    size_t memory = 0;
    std::vector<ChunkPtr> batches;
  };

  void merge(std::span<Run* const> runs, int64_t last_ns, WorkerPool* pool);
  void merge(Job& job);
  void commit(Job& job);

  WorkerPool& pool_;
  const MemoryBudget& budget_;
  Batcher::Sink sink_;
  size_t memory_ = 0;  // Of the jobs that are not committed.

  // While there are jobs, these belong to the one whose turn it is.
  alignas(64) Job* merging_ = nullptr;
  Batcher batcher_;

  alignas(64) OrderedJobs<Job> jobs_;
};

}  // namespace traceconv
