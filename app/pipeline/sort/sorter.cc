#include "app/pipeline/sort/sorter.h"

#include <algorithm>

#include "converter/base/os/machine.h"
#include "converter/ir/spare_chunks.h"

namespace traceconv {
namespace {

// A merge holds two unpacked blocks of each run on disk, and its batches keep some more alive.
constexpr size_t kBytesPerRun = 3 * SpillWriter::kBlockSize;

// Sorted rows point all over their chunk, which has long left the cache. `count` of them are about to be used.
void prefetch_data(std::span<const Event> unread, size_t count) {
  constexpr size_t kAhead = 6;
  constexpr size_t kMost = 64;
  for (size_t i = kAhead; i < std::min({count + kAhead, unread.size(), kMost}); ++i) {
    __builtin_prefetch(unread[i].data);
    __builtin_prefetch(unread[i].data + unread[i].data_size);
  }
}

}  // namespace

Sorter::Sorter(WorkerPool& pool, const MemoryBudget& budget, const std::string& temp_dir, Batcher::Sink sink)
    : pool_(pool), budget_(budget), file_(temp_dir), merger_(pool, budget, std::move(sink)) {}

void Sorter::add(std::shared_ptr<Chunk> chunk, int64_t first_ns, size_t input) {
  auto slot = std::make_unique<Slot>();
  slot->first_ns = first_ns;
  slot->input = input;
  slot->memory = chunk->memory() + sizeof(Slot) + sizeof(Run) + sizeof(Chunk);
  largest_ = std::max(largest_, chunk->bytes());
  slot->run = std::make_unique<Run>(std::move(chunk), first_ns);
  held_ += slot->memory;
  slots_.push_back(std::move(slot));

  // Spilling starts before the limit is reached, so that reading can go on meanwhile.
  const size_t limit = room();
  while (held_ > limit * 3 / 4) spill_oldest(limit / 4);
  for (size_t i = 0; i < on_disk_ && held_ + spilling_ > limit; ++i) {
    if (slots_[i]->memory != 0) await(*slots_[i]);
  }
}

// The reader, the spill and the writer each copy an event. Where one has megabytes, that comes out of the sorter's
// share.
size_t Sorter::room() const {
  constexpr size_t kUsualChunk = 2 << 20;
  const size_t share = budget_.sorter_bytes();
  return largest_ <= kUsualChunk ? share : share - std::min(3 * largest_, share * 3 / 4);
}

void Sorter::spill_oldest(size_t bytes) {
  size_t count = 0;
  size_t memory = 0;
  for (size_t i = on_disk_; i < slots_.size() && memory < bytes && slots_[i]->input == slots_[on_disk_]->input; ++i) {
    memory += slots_[i]->memory;
    ++count;
  }
  merge_to_disk(on_disk_, count);
  slots_[on_disk_++]->memory = memory;
  held_ -= memory;
  spilling_ += memory;
  merge_spilled_runs();
}

size_t Sorter::fan_in() const { return std::max<size_t>(8, budget_.sorter_bytes() / kBytesPerRun); }

// Keeps the number of runs, each of which needs buffers in the last merge, logarithmic in the size of the trace.
void Sorter::merge_spilled_runs() {
  const Slot& last = *slots_[on_disk_ - 1];
  size_t first = on_disk_ - 1;
  while (first > 0 && slots_[first - 1]->level <= last.level && slots_[first - 1]->input == last.input) --first;
  if (on_disk_ - first < fan_in()) return;
  for (size_t i = first; i < on_disk_; ++i) await(*slots_[i]);
  pool_.wait_until_idle();  // No block of these runs is being unpacked ahead when a worker takes them over.
  merge_to_disk(first, on_disk_ - first);
  on_disk_ = first + 1;
  merge_spilled_runs();
}

void Sorter::merge_to_disk(size_t first, size_t count) {
  const auto begin = slots_.begin() + static_cast<ptrdiff_t>(first);
  const auto end = begin + static_cast<ptrdiff_t>(count);
  auto merged = std::make_unique<Slot>();
  merged->first_ns = kInt64Max;
  merged->input = (*begin)->input;
  for (auto part = begin; part != end; ++part) {
    merged->level = std::max(merged->level, (*part)->level + 1);
    merged->first_ns = std::min(merged->first_ns, (*part)->run->next_ns());
    merged->parts.push_back(std::move((*part)->run));
  }
  const auto make = [this, slot = merged.get()] {
    std::vector<Run*> runs;
    runs.reserve(slot->parts.size());
    for (const std::unique_ptr<Run>& part : slot->parts) runs.push_back(part.get());
    SpillWriter writer(file_);
    RunMerge(runs, kInt64Max, nullptr).for_each([&](std::span<const Event> events, Run& run) {
      prefetch_data(run.events(nullptr), events.size());
      writer.add(events);
    });
    slot->run = std::make_unique<Run>(file_, writer.finish(), slot->first_ns);
    slot->parts.clear();
  };
  merged->making = pool_.start(make, WorkerPool::Length::kLong);
  *begin = std::move(merged);
  slots_.erase(begin + 1, end);
}

void Sorter::await(Slot& slot) {
  if (!slot.making) return;
  slot.making.wait();
  spilling_ -= std::exchange(slot.memory, 0);
}

void Sorter::release(int64_t time_ns) {
  if (time_ns != kInt64Min) pass_on(time_ns - 1);
}

void Sorter::finish(std::span<const int64_t> offsets_ns) {
  // Chunks make room for the blocks of the last merge.
  const size_t limit = room();
  while (held_ != 0 && held_ + on_disk_ * kBytesPerRun > limit) spill_oldest(limit / 4);
  for (const std::unique_ptr<Slot>& slot : slots_) {
    await(*slot);
    if (offsets_ns[slot->input] != 0) slot->run->shift(offsets_ns[slot->input]);
  }
  // Inputs that overlap in time keep all their runs busy, and the batches in flight then hold more blocks of each.
  const size_t most = offsets_ns.size() > 1 ? fan_in() / 2 : fan_in();
  if (on_disk_ > most) merge_inputs_on_disk(most);
  pool_.for_each(slots_.size() - on_disk_, [this](size_t i) { slots_[on_disk_ + i]->run->events(nullptr); });
  pass_on(kInt64Max);
  // The kernel takes a while to free a large file.
  if (file_.is_open()) closing_ = pool_.start([this] { file_.close(); }, WorkerPool::Length::kLong);
  merger_.finish();
}

// Runs of different inputs can be merged only now that their offsets are known. These merges hold one block of each
// run.
void Sorter::merge_inputs_on_disk(size_t most) {
  for (size_t first = 0; on_disk_ > most; ++first) {
    if (on_disk_ - first < 2) first = 0;
    const size_t count = std::min({fan_in(), on_disk_ - first, on_disk_ - most + 1});
    merge_to_disk(first, count);
    on_disk_ -= count - 1;
    await(*slots_[first]);
  }
  // The last merge needs all its room, and cannot use what reading has left.
  free_spare_chunks();
  trim_heap();
}

void Sorter::pass_on(int64_t last_ns) {
  std::vector<Run*> runs;
  for (const std::unique_ptr<Slot>& slot : slots_) {
    if (slot->making && slot->first_ns > last_ns) continue;
    await(*slot);
    if (slot->run->next_ns() <= last_ns) runs.push_back(slot->run.get());
  }
  merger_.add(runs, last_ns);
  std::erase_if(slots_, [this](const std::unique_ptr<Slot>& slot) {
    if (slot->making || !slot->run->finished()) return false;
    held_ -= slot->memory;
    on_disk_ -= slot->level != 0 ? 1 : 0;
    return true;
  });
}

}  // namespace traceconv
