#include "app/pipeline/sort/run.h"

#include <algorithm>

namespace traceconv {

void Run::shift(int64_t offset_ns) {
  shift_ns_ = offset_ns;
  next_ns_ = saturating_add(next_ns_, offset_ns);
}

size_t Run::count_until(int64_t last_ns) {
  const std::span<const Event> all = events(nullptr);
  return std::ranges::upper_bound(all, last_ns, {}, &Event::time_ns) - all.begin();
}

size_t Run::memory_until(int64_t last_ns) {
  const size_t count = count_until(last_ns);
  return count * sizeof(Event) + (count == unread_.size() ? chunk_->memory() : 0);
}

Run Run::split_off(int64_t last_ns) {
  const size_t count = count_until(last_ns);
  Run front(chunk_, next_ns_);
  front.unread_ = unread_.first(count);
  consume(count, nullptr);
  return front;
}

void Run::load(WorkerPool* pool) {
  if (file_ == nullptr) {
    chunk_->sort_by_time();
  } else {
    unpacking_.wait();
    chunk_ = ahead_ != nullptr ? std::move(ahead_) : file_->read(blocks_[next_block_]);
    if (++next_block_ < blocks_.size() && pool != nullptr && pool->threads() > 1) {
      unpacking_ = pool->start([this, block = blocks_[next_block_]] { ahead_ = file_->read(block); });
    }
  }
  if (shift_ns_ != 0) {
    for (Event& event : chunk_->events) event.time_ns = saturating_add(event.time_ns, shift_ns_);
  }
  unread_ = chunk_->events;
  borrowed_by = 0;
}

void Run::leave_chunk(WorkerPool* pool) {
  chunk_ = nullptr;
  finished_ = next_block_ == blocks_.size();
  if (!finished_) load(pool);
}

RunMerge::RunMerge(std::span<Run* const> runs, int64_t last_ns, WorkerPool* pool) : last_ns_(last_ns), pool_(pool) {
  for (size_t order = 0; order < runs.size(); ++order) {
    if (const Head head = head_of(runs[order], order); head.run != nullptr) heap_.push_back(head);
  }
  std::sort(heap_.begin(), heap_.end());
  heap_.resize(std::max<size_t>(3, heap_.size() | 1), head_of(nullptr, 0));
}

}  // namespace traceconv
