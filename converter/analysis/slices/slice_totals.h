#pragma once

#include <vector>

#include "converter/analysis/instance.h"
#include "converter/analysis/slices/self_time.h"
#include "converter/analysis/slices/slice_names.h"
#include "converter/ir/chunk.h"

namespace traceconv {

// Adds up self time by track and by node in the tree of stacks, so that a deep slice costs no more than another.
// A worker does so for one batch while the next is being prepared.
class SliceTotals {
 public:
  struct Entry {
    TrackId track;
    SliceStackId stack;
    bool is_async;
    int64_t count = 0;
    int64_t self_ns = 0;
    Instance longest{};
  };

  // `format` starts the ids of the losses.
  SliceTotals(const Workspace& workspace, std::string_view format);

  // Takes all events, in time order.
  void add(const ChunkPtr& batch);
  void finish();

  // After finish().
  const std::vector<Entry>& entries() const { return entries_; }  // In order of their first end.
  const SliceStacks& stacks() const { return self_time_.stacks(); }
  int64_t last_end_ns() const { return last_end_ns_; }

 private:
  void add_slice(const SelfTime::Slice& slice);

  WorkerPool& pool_;
  SliceNames slice_names_;
  std::vector<StringId> next_names_;
  bool has_slices_ = false;

  // These belong to `adding_` while it runs.
  alignas(64) std::vector<StringId> names_;  // Of each event of the batch.
  SelfTime self_time_;
  std::vector<Entry> entries_;
  IndexTable index_;
  IdMap<SliceStackId, uint32_t> latest_entries_;  // Most stacks occur on one track, and need no index.
  int64_t last_end_ns_ = kInt64Min;
  MemoryCharge charge_;
  Task adding_;
};

}  // namespace traceconv
