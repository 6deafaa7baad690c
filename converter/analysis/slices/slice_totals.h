#pragma once

#include <functional>
#include <span>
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

  // After finish(). Entries come in order of their first end, each with the tree that its stack is in. If there are
  // very many, they have waited on disk, and one track and stack may have several.
  using Visit = std::function<void(const Entry&, std::span<const SliceStacks::Node>)>;
  void for_each(const Visit& visit) const;
  int64_t last_end_ns() const { return last_end_ns_; }

 private:
  struct Job {
    ChunkPtr batch;
    std::vector<uint32_t> numbers;  // For each event, of its name. 0 is the empty one.
    StringIndex names;
    std::vector<BoundedNames::Use> uses;  // Of each name.
    RecentTexts<11> recent;
    IdMap<TypeId, uint32_t> by_type;
  };

  void submit(const ChunkPtr& batch);
  void number_names(Job& job) const;
  void add_up(const Job& job);
  void add_slice(const SelfTime::Slice& slice);
  void store_entries();
  void store_tree();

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
  BlockStore stored_entries_;
  BlockStore stored_trees_;
  std::vector<size_t> tree_of_block_;  // For each of `stored_entries_`. The tree after the last is SelfTime's.
  int64_t last_end_ns_ = kInt64Min;
  MemoryCharge charge_;

  alignas(64) OrderedJobs<Job> jobs_;
};

}  // namespace traceconv
