#pragma once

#include <deque>
#include <memory>
#include <span>
#include <string>

#include "app/pipeline/sort/merger.h"

namespace traceconv {

// Orders events by time, then input, then arrival. What exceeds its share of the budget is merged into runs on disk by
// the workers. Events that never leave memory are not copied.
class Sorter {
 public:
  Sorter(WorkerPool& pool, const MemoryBudget& budget, const std::string& temp_dir, Batcher::Sink sink);

  // Inputs come one after the other. `first_ns` is the chunk's earliest time.
  void add(std::shared_ptr<Chunk> chunk, int64_t first_ns, size_t input);
  // Passes on the events before `time_ns`, now or with a later call.
  void release(int64_t time_ns);
  // Passes on the whole batches of what was released.
  void drain() { merger_.drain(); }
  // Passes on the rest, with each input moved by its offset.
  void finish(std::span<const int64_t> offsets_ns);

 private:
  // A run, or one that a worker is making out of others.
  struct Slot {
    std::unique_ptr<Run> run;
    int64_t first_ns = 0;
    size_t input = 0;
    unsigned level = 0;  // 0 in memory, 1 spilled, and one more for each merge of spilled runs.
    size_t memory = 0;   // Of its chunk, or of those that it is being made of.
    std::vector<std::unique_ptr<Run>> parts;
    Task making;
  };

  size_t room() const;
  void spill_oldest(size_t bytes);
  size_t fan_in() const;
  void merge_spilled_runs();
  void merge_inputs_on_disk(size_t most);
  void merge_to_disk(size_t first, size_t count);
  void await(Slot& slot);
  void pass_on(int64_t last_ns);

  WorkerPool& pool_;
  const MemoryBudget& budget_;
  SpillFile file_;
  Merger merger_;
  std::deque<std::unique_ptr<Slot>> slots_;  // In order of arrival: those on disk, then those in memory.
  size_t on_disk_ = 0;                       // How many of the slots.
  size_t held_ = 0;                          // Bytes in the slots that are in memory.
  size_t spilling_ = 0;                      // Bytes on their way to disk.
  size_t largest_ = 0;                       // The bytes of the largest chunk so far.
  Task closing_;
};

}  // namespace traceconv
