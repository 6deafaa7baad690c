#include "app/pipeline/sort/merger.h"

#include <algorithm>

namespace traceconv {

Merger::Merger(WorkerPool& pool, const MemoryBudget& budget, Batcher::Sink sink)
    : pool_(pool),
      budget_(budget),
      sink_(std::move(sink)),
      batcher_(
          [this](const ChunkPtr& batch) { merging_ != nullptr ? merging_->batches.push_back(batch) : sink_(batch); }),
      jobs_(
          pool, budget, [](Job&) {}, [this](Job& job) { commit(job); }) {
  jobs_.set_step_in_order([this](Job& job) { merge(job); });
}

void Merger::add(std::span<Run* const> runs, int64_t last_ns) {
  if (runs.empty()) return;
  const size_t most = budget_.sorter_bytes() / 8;
  size_t memory = 0;
  const auto fits = [&](Run* run) { return run->is_in_memory() && (memory += run->memory_until(last_ns)) <= most; };
  if (!pool_.has_threads_to_spare() || !std::ranges::all_of(runs, fits)) {
    drain();
    return merge(runs, last_ns, &pool_);
  }
  while (memory_ + memory > most) jobs_.commit_oldest();
  Job& job = jobs_.next();
  for (Run* run : runs) job.runs.push_back(run->split_off(last_ns));
  memory_ += job.memory = memory;
  jobs_.submit();
}

void Merger::finish() {
  drain();
  batcher_.finish();
}

void Merger::merge(std::span<Run* const> runs, int64_t last_ns, WorkerPool* pool) {
  RunMerge(runs, last_ns, pool).for_each([this](std::span<const Event> events, Run& run) {
    batcher_.borrow(events, run.chunk(), run.borrowed_by);
  });
}

void Merger::merge(Job& job) {
  std::vector<Run*> runs;
  runs.reserve(job.runs.size());
  for (Run& run : job.runs) runs.push_back(&run);
  merging_ = &job;
  merge(runs, kInt64Max, nullptr);
  merging_ = nullptr;
  job.runs.clear();
}

void Merger::commit(Job& job) {
  memory_ -= job.memory;
  for (ChunkPtr& batch : job.batches) sink_(std::exchange(batch, nullptr));
  job.batches.clear();
}

}  // namespace traceconv
