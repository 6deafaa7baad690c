#include "converter/ir/chunk.h"

#include <algorithm>
#include <mutex>

#include "converter/base/text/text.h"
#include "converter/ir/spare_chunks.h"

namespace traceconv {
namespace {

// Touching fresh memory costs ten times as much as filling a used buffer, so a few chunks are kept for reuse.
class SpareChunks {
 public:
  std::unique_ptr<Chunk> take() {
    const std::lock_guard lock(mutex_);
    if (chunks_.empty()) return std::make_unique<Chunk>();
    std::unique_ptr<Chunk> chunk = std::move(chunks_.back());
    chunks_.pop_back();
    memory_ -= chunk->memory();
    return chunk;
  }

  void give(std::unique_ptr<Chunk> chunk) {
    chunk->clear();
    const std::lock_guard lock(mutex_);
    if (chunk->memory() > kLargest || memory_ + chunk->memory() > kMaxMemory || chunks_.size() == chunks_.capacity())
      return;
    memory_ += chunk->memory();
    chunks_.push_back(std::move(chunk));
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    chunks_.clear();
    memory_ = 0;
  }

  static SpareChunks& instance() {
    static auto* const spares = new SpareChunks;  // Never destroyed: chunks may outlive other statics.
    return *spares;
  }

 private:
  static constexpr size_t kMaxMemory = size_t{12} << 20;
  static constexpr size_t kLargest = size_t{4} << 20;
  static constexpr size_t kMaxCount = 64;

  SpareChunks() { chunks_.reserve(kMaxCount); }

  std::mutex mutex_;
  std::vector<std::unique_ptr<Chunk>> chunks_;
  size_t memory_ = 0;
};

struct TimeKey {
  int64_t time_ns;
  size_t index;
};

// Merges the natural runs pairwise, which takes few passes on the nearly sorted order that recorders write.
void sort_keys(std::vector<TimeKey>& keys) {
  const auto earlier = [](const TimeKey& a, const TimeKey& b) { return a.time_ns < b.time_ns; };
  constexpr size_t kShortRun = 16;
  std::vector<size_t> ends;
  for (size_t start = 0, at = 1; at <= keys.size(); ++at) {
    if (at < keys.size() && !earlier(keys[at], keys[at - 1])) continue;
    if (at < keys.size() && at - start < kShortRun) {
      for (size_t i = at; i > start && earlier(keys[i], keys[i - 1]); --i) std::swap(keys[i], keys[i - 1]);
      continue;
    }
    ends.push_back(at);
    start = at;
  }
  std::vector<TimeKey> merged(keys.size());
  while (ends.size() > 1) {
    size_t start = 0;
    for (size_t run = 0; run < ends.size(); run += 2) {
      const size_t middle = ends[run];
      const size_t end = ends[std::min(run + 1, ends.size() - 1)];
      const TimeKey* from = keys.data();
      std::merge(from + start, from + middle, from + middle, from + end, merged.data() + start, earlier);
      start = ends[run / 2] = end;
    }
    ends.resize((ends.size() + 1) / 2);
    keys.swap(merged);
  }
}

}  // namespace

void free_spare_chunks() { SpareChunks::instance().clear(); }

std::shared_ptr<Chunk> Chunk::create() {
  return {SpareChunks::instance().take().release(),
          [](Chunk* chunk) { SpareChunks::instance().give(std::unique_ptr<Chunk>(chunk)); }};
}

void Chunk::sort_by_time() {
  if (summary.is_made && summary.is_in_order) return;
  if (std::is_sorted(events.begin(), events.end(),
                     [](const Event& a, const Event& b) { return a.time_ns < b.time_ns; }))
    return;
  std::vector<TimeKey> keys(events.size());
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = {events[i].time_ns, i};
  sort_keys(keys);
  const std::vector<Event> unsorted = events;
  for (size_t i = 0; i < keys.size(); ++i) events[i] = unsorted[keys[i].index];
}

void Chunk::clear() {
  events.clear();
  data_.clear();
  borrowed_.clear();
  cut_stacks = cut_names = 0;
  summary.is_made = false;
  kinds = KindSet::all();
  has_derived = true;
}

void Chunk::grow(size_t bytes) {
  Buffer grown;
  grown.room(std::max({data_.size() + bytes, data_.capacity() + data_.capacity() / 2, size_t{4096}}));
  grown.append(data_.view());
  for (Event& event : events) {
    const size_t offset = reinterpret_cast<uintptr_t>(event.data) - reinterpret_cast<uintptr_t>(data_.data());
    if (offset < data_.size()) event.data = grown.data() + offset;  // Other rows have none, or borrow theirs.
  }
  data_.swap(grown);
}

void Chunk::cut_to_limits(EventData& data) {
  if (data.stack.size() > kMaxStackDepth) {
    data.stack = data.stack.first(kMaxStackDepth);
    ++cut_stacks;
  }
  if (data.name.size() > kMaxNameSize) {
    data.name = cut_utf8(data.name, kMaxNameSize);
    ++cut_names;
  }
}

}  // namespace traceconv
