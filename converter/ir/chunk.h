#pragma once

#include <memory>
#include <vector>

#include "converter/base/buffer.h"
#include "converter/ir/chunk_summary.h"
#include "converter/ir/event.h"
#include "converter/ir/limits.h"

namespace traceconv {

class Chunk;
using ChunkPtr = std::shared_ptr<const Chunk>;

// Events and the bytes that they point to. Everything that grows with the input lives in chunks.
class Chunk {
 public:
  // An empty chunk, with the buffers of a used one if there is any. Safe on any thread.
  static std::shared_ptr<Chunk> create();

  // Copies `row` and `data`, which must not point into this chunk. The result is valid until the next add().
  Event& add(const Event& row, EventData data = {}) {
    if (data.stack.size() > kMaxStackDepth || data.name.size() > kMaxNameSize) [[unlikely]]
      cut_to_limits(data);
    const std::string_view stack = bytes_of(data.stack);
    const size_t size = stack.size() + data.name.size() + data.fields.size() + data.attributes.size();
    char* at = allocate(size);
    store_bytes(store_bytes(store_bytes(store_bytes(at, stack), data.name), data.fields), data.attributes);
    Event& event = events.emplace_back(row);
    event.depth = static_cast<uint16_t>(data.stack.size());
    event.name_size = static_cast<uint16_t>(data.name.size());
    event.fields_size = static_cast<uint32_t>(data.fields.size());
    event.data_size = static_cast<uint32_t>(size);
    event.data = at;
    return event;
  }

  // Room for an event's data, aligned for its stack. For who fills in the row's sizes and pointer without add().
  char* allocate(size_t size) {
    const size_t padded = padded_size(size);
    if (data_.spare() < padded) [[unlikely]]
      grow(padded);
    return data_.extend(padded);
  }
  static size_t padded_size(size_t size) { return (size + alignof(FrameId) - 1) & ~(alignof(FrameId) - 1); }

  // Lets rows point into `other`. Such a chunk is not add()ed to.
  void borrow(ChunkPtr other) { borrowed_.push_back(std::move(other)); }

  // Stable. The sorter does it if nobody has; a reader's worker may, to do it in parallel.
  void sort_by_time();
  // Likewise. No row may then be added or moved, nor change its time, type, kind, flags or stack.
  void summarize() { summary.make(events); }
  void clear();

  size_t bytes() const { return events.size() * sizeof(Event) + data_.size(); }
  size_t memory() const { return events.capacity() * sizeof(Event) + data_.capacity(); }
  // Readers aim for chunks of about this size.
  bool full() const { return bytes() >= (size_t{512} << 10); }

  std::vector<Event> events;
  ChunkSummary summary;
  KindSet kinds = KindSet::all();  // There are no others. The batches that writers get have no more than they must.
  bool has_derived = true;         // Likewise: false if no row is derived.
  uint32_t cut_stacks = 0;
  uint32_t cut_names = 0;

 private:
  void grow(size_t bytes);
  void cut_to_limits(EventData& data);

  Buffer data_;
  std::vector<ChunkPtr> borrowed_;
};

// A copy of an event that outlives its chunk. Assigning to it reuses its memory.
class OwnedEvent {
 public:
  OwnedEvent() = default;
  explicit OwnedEvent(const Event& event) { assign(event); }

  void assign(const Event& event) {
    data_.clear();
    data_.append({event.data, event.data_size});
    event_ = event;
    event_.data = data_.data();
  }
  OwnedEvent(OwnedEvent&&) noexcept = default;
  OwnedEvent& operator=(OwnedEvent&& other) noexcept {
    std::swap(event_, other.event_);
    data_.swap(other.data_);
    return *this;
  }

  const Event& operator*() const { return event_; }
  const Event* operator->() const { return &event_; }

 private:
  Event event_;
  Buffer data_;
};

}  // namespace traceconv
