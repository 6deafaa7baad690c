#include "converter/analysis/slices/slice_totals.h"

#include <algorithm>

namespace traceconv {
namespace {

constexpr size_t kMaxTotalsInMemory = 1 << 18;

template <typename T>
std::string_view raw_bytes_of(std::span<const T> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

}  // namespace

SliceTotals::SliceTotals(const Workspace& workspace, std::string_view format)
    : catalog_(workspace.catalog),
      lost_ends_(workspace, [this](const ChunkPtr& batch) { submit(batch); }),
      slice_names_(workspace),
      self_time_(workspace, format, [this](const SelfTime::Slice& slice) { add_slice(slice); }),
      stored_entries_(workspace.options.temp_dir),
      stored_trees_(workspace.options.temp_dir),
      charge_(workspace.budget, "distinct stacks of slices"),
      jobs_(
          workspace.pool, workspace.budget, [this](Job& job) { number_names(job); },
          [](Job& job) { job.batch = nullptr; }) {
  self_time_.bound_stacks([this] { store_tree(); });
  jobs_.set_step_in_order([this](Job& job) { add_up(job); });
}

void SliceTotals::add(const ChunkPtr& batch) {
  has_slices_ = has_slices_ || batch->kinds.has_any(SliceNames::kKinds);
  if (has_slices_) lost_ends_.add(batch);
}

void SliceTotals::finish() {
  lost_ends_.finish();
  jobs_.drain();
  self_time_.finish();
}

void SliceTotals::for_each(const Visit& visit) const {
  Buffer scratch;
  std::vector<SliceStacks::Node> stored_tree;
  for (size_t block = 0; block < stored_entries_.size(); ++block) {
    const size_t tree = tree_of_block_[block];
    const bool is_stored = tree < stored_trees_.size();
    if (is_stored && (block == 0 || tree != tree_of_block_[block - 1])) {
      const std::string_view bytes = stored_trees_.get(tree, scratch);
      stored_tree.resize(bytes.size() / sizeof(SliceStacks::Node));
      store_bytes(reinterpret_cast<char*>(stored_tree.data()), bytes);
    }
    const std::span<const SliceStacks::Node> nodes = is_stored ? stored_tree : self_time_.stacks().nodes();
    for (std::string_view rest = stored_entries_.get(block, scratch); !rest.empty(); rest.remove_prefix(sizeof(Entry)))
      visit(load<Entry>(rest.data()), nodes);
  }
  for (const Entry& entry : entries_) visit(entry, self_time_.stacks().nodes());
}

void SliceTotals::store_entries() {
  constexpr size_t kBlockEntries = 1 << 14;
  for (std::span<const Entry> rest = entries_; !rest.empty();
       rest = rest.subspan(std::min(rest.size(), kBlockEntries))) {
    stored_entries_.add(raw_bytes_of(rest.first(std::min(rest.size(), kBlockEntries))));
    tree_of_block_.push_back(stored_trees_.size());
  }
  entries_.clear();
  index_.clear();
}

void SliceTotals::store_tree() {
  store_entries();
  stored_trees_.add(raw_bytes_of(self_time_.stacks().nodes()));
}

void SliceTotals::submit(const ChunkPtr& batch) {
  jobs_.next().batch = batch;
  jobs_.submit();
}

void SliceTotals::number_names(Job& job) const {
  const std::vector<Event>& events = job.batch->events;
  job.numbers.assign(events.size(), 0);
  job.recent.clear();
  job.by_type.clear();
  job.names.clear();
  job.names.add({});
  job.uses.assign(1, {});
  const auto number_of = [&job](std::string_view name) {
    const StringIndex::Entry entry = job.names.add(name);
    if (entry.is_new) job.uses.emplace_back();
    return entry.index;
  };
  for (size_t i = 0; i < events.size(); ++i) {
    constexpr size_t kAhead = 16;
    if (i + kAhead < events.size()) __builtin_prefetch(events[i + kAhead].data);
    const Event& event = events[i];
    if (!SliceNames::is_slice(event.kind)) continue;
    if (event.name_size != 0) {
      job.numbers[i] = job.recent.find(event.name(), 0, [&] { return number_of(event.name()); });
    } else if (!SliceNames::is_end(event)) {
      uint32_t& known = job.by_type[event.type];
      if (known == 0) known = number_of(catalog_[event.type].name);
      job.numbers[i] = known;
    }
    job.uses[job.numbers[i]].add(SliceNames::use_of(event));
  }
}

// Where batches end must not decide which names are kept.
void SliceTotals::add_up(const Job& job) {
  if (slice_names_.has_room_for(job.names)) {
    names_.resize(job.names.size());
    for (uint32_t i = 0; i < names_.size(); ++i) names_[i] = slice_names_.of(job.names[i], job.uses[i]);
    self_time_.add(job.batch->events, job.numbers, names_);
  } else {
    for (const Event& event : job.batch->events) self_time_.add(event, slice_names_.of(event));
  }
  charge_.set(entries_.size() * sizeof(Entry) + index_.memory() + latest_entries_.memory());
}

void SliceTotals::add_slice(const SelfTime::Slice& slice) {
  const auto is_same = [&](uint32_t index) {
    const Entry& known = entries_[index];
    return known.stack == slice.stack && known.track == slice.track && known.is_async == slice.is_async;
  };
  uint32_t& index = latest_entries_[slice.stack];
  if (index >= entries_.size() || !is_same(index)) {
    const uint64_t hash =
        hash_pair(uint64_t{index_of(slice.track)} << 32 | index_of(slice.stack), slice.is_async ? 1 : 0);
    index = index_.find(hash, is_same);
    if (index == IndexTable::kAbsent) {
      if (entries_.size() == kMaxTotalsInMemory) store_entries();
      index = static_cast<uint32_t>(entries_.size());
      entries_.push_back({slice.track, slice.stack, slice.is_async});
      index_.insert(hash, index);
    }
  }
  Entry& entry = entries_[index];
  ++entry.count;
  if (const Instance one{saturating_sub(slice.end_ns, slice.start_ns), slice.start_ns}; one.outlasts(entry.longest))
    entry.longest = one;
  entry.self_ns = saturating_add(entry.self_ns, slice.self_ns);
  last_end_ns_ = std::max(last_end_ns_, slice.end_ns);
}

}  // namespace traceconv
