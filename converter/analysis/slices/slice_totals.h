#pragma once

#include <vector>

#include "converter/analysis/instance.h"
#include "converter/analysis/slices/lost_ends.h"
#include "converter/analysis/slices/self_time.h"
#include "converter/analysis/slices/slice_names.h"
#include "converter/base/text/recent_texts.h"
#include "converter/ir/chunk.h"

namespace traceconv {

// Adds up self time by track and by node in the tree of stacks, so that a deep slice costs no more than another.
// Workers number the names of each batch, and then take turns to add it up.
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
  struct Job {
    ChunkPtr batch;
    std::vector<uint32_t> numbers;  // For each event, of its name. 0 is the empty one.
    StringIndex names;
    std::vector<BoundedNames::Use> uses;  // Of each name.
    RecentTexts<9> recent;
    IdMap<TypeId, uint32_t> by_type;
  };

  void submit(const ChunkPtr& batch);
  void number_names(Job& job) const;
  void add_up(const Job& job);
  void add_slice(const SelfTime::Slice& slice);

  const Catalog& catalog_;
  LostEnds lost_ends_;
  bool has_slices_ = false;

  // These belong to the job whose turn it is.
  alignas(64) SliceNames slice_names_;
  std::vector<StringId> names_;  // By the job's numbers.
  SelfTime self_time_;
  std::vector<Entry> entries_;
  IndexTable index_;
  IdMap<SliceStackId, uint32_t> latest_entries_;  // Most stacks occur on one track, and need no index.
  int64_t last_end_ns_ = kInt64Min;
  MemoryCharge charge_;

  alignas(64) OrderedJobs<Job> jobs_;
};

}  // namespace traceconv
