#include "writers/perfetto/async_tracks.h"

#include "converter/analysis/names.h"
#include "converter/analysis/slices/async_losses.h"
#include "converter/ir/attributes.h"

namespace traceconv::perfetto_writer {
namespace {

constexpr LossKind kStrayAsyncEnd{"perfetto.stray_async_end", "dropped ends of async slices that never began"};
constexpr LossKind kTooManyAsync{"perfetto.too_many_async", "left async slices unfinished because too many were open"};

constexpr size_t kMaxOpenAsync = 1 << 17;
constexpr size_t kMaxPoolMemory = 2 << 20;
constexpr size_t kMaxWaitingBytes = 2 << 20;
constexpr size_t kBytesPerOpenAsync = 128;

}  // namespace

void AsyncTracks::add(const Event& event) {
  if (event.kind == Kind::kAsyncEnd) return end(event);
  const bool is_begin = event.kind == Kind::kAsyncBegin;
  if (is_begin && open_slices_ == kMaxOpenAsync) {
    workspace_.losses.add(kTooManyAsync, std::exchange(open_slices_, 0));
    write_all_begins();
    operations_.clear();
  }
  auto found = operations_.find(event.value);
  if (found == operations_.end()) found = operations_.emplace(event.value, Operation{lease(event)}).first;
  Operation& operation = found.value();
  Slice slice{++serial_, operation.track};
  if (is_begin && !operation.open.empty() && waiting_bytes_ < kMaxWaitingBytes) {
    slice.waiting_begin = std::make_unique<OwnedEvent>(event);
    waiting_bytes_ += kBytesPerOpenAsync + event.data_size;
  } else {
    write_begins_at(operation, event.time_ns);
    sink_.add({.form = is_begin ? Step::Form::kBegin : Step::Form::kInstant,
               .time_ns = event.time_ns,
               .track_uuid = operation.track.uuid,
               .event = &event});
  }
  if (is_begin) {
    operation.open.begin_slice(event_name(workspace_.catalog, event), std::move(slice));
    charge_.set(++open_slices_ * kBytesPerOpenAsync + waiting_bytes_ + pool_keys_.memory());
  } else if (operation.open.empty()) {
    release(operation.track, event.time_ns);
    operations_.erase(found);
  }
}

void AsyncTracks::end(const Event& event) {
  const auto found = operations_.find(event.value);
  if (found == operations_.end()) return void(++stray_ends_);
  Operation& operation = found.value();
  std::optional<Slice> slice = operation.open.end_slice(event.name());
  if (!slice) return;
  --open_slices_;
  const bool closes_innermost = move_inner_slices(operation, *slice);
  if (slice->waiting_begin != nullptr) {
    write_begins_at(operation, (*slice->waiting_begin)->time_ns);
    write_begin(*slice);
  }
  if (!closes_innermost) workspace_.losses.add(kCrossedAsync);
  sink_.add({.form = closes_innermost ? Step::Form::kAsyncEnd : Step::Form::kNamedAsyncEnd,
             .time_ns = event.time_ns,
             .track_uuid = slice->track.uuid,
             .event = &event});
  if (slice->track.uuid != operation.track.uuid) release(slice->track, event.time_ns);
  if (!operation.open.empty()) return;
  release(operation.track, event.time_ns);
  operations_.erase(found);
}

void AsyncTracks::write_begin(Slice& slice) {
  const std::unique_ptr<OwnedEvent> owned = std::move(slice.waiting_begin);
  if (owned == nullptr) return;
  const Event& begin = **owned;
  waiting_bytes_ -= kBytesPerOpenAsync + begin.data_size;
  sink_.add({.form = Step::Form::kBegin, .time_ns = begin.time_ns, .track_uuid = slice.track.uuid, .event = &begin});
}

// Among events of one time, the file's order says which lies in which.
void AsyncTracks::write_begins_at(Operation& operation, int64_t time_ns) {
  auto& entries = operation.open.entries();
  auto first = entries.end();
  for (; first != entries.begin(); --first) {
    const std::unique_ptr<OwnedEvent>& begin = std::prev(first)->slice.waiting_begin;
    if (begin == nullptr || (*begin)->time_ns != time_ns) break;
  }
  for (; first != entries.end(); ++first) write_begin(first->slice);
}

// Gives the slices that began in `ended` and outlast it tracks of their own. False if one is on its track already.
bool AsyncTracks::move_inner_slices(Operation& operation, const Slice& ended) {
  bool all_moved = true;
  auto& entries = operation.open.entries();
  for (auto entry = entries.rbegin(); entry != entries.rend() && entry->slice.serial > ended.serial; ++entry) {
    Slice& inner = entry->slice;
    if (inner.waiting_begin != nullptr) {
      inner.track = lease(**inner.waiting_begin);
      write_begin(inner);
    }
    all_moved &= inner.track.uuid != ended.track.uuid;
  }
  return all_moved;
}

void AsyncTracks::write_all_begins() {
  for (auto operation = operations_.begin(); operation != operations_.end(); ++operation) {
    for (auto& entry : operation.value().open.entries()) write_begin(entry.slice);
  }
}

// The track is named after the operation's first event, unless that says which lane it was on.
AsyncTracks::Lease AsyncTracks::lease(const Event& event) {
  if (pool_keys_.memory() > kMaxPoolMemory) {
    pool_keys_ = StringIndex();
    idle_tracks_.clear();
    ++generation_;
  }
  const std::optional<Value> lane = find_attribute(event.attributes(), AttributeKind::kArg, "lane");
  const std::string_view name =
      lane && lane->kind == ValueKind::kString ? lane->bytes : event_name(workspace_.catalog, event);
  const uint64_t parent = descriptors_.process_uuid(workspace_.catalog[event.track].process);
  key_.clear();
  key_.put(parent);
  key_.append(name);
  const StringIndex::Entry pool = pool_keys_.add(key_.view());
  if (pool.is_new) idle_tracks_.emplace_back();

  std::vector<IdleTrack>& idle = idle_tracks_[pool.index];
  if (idle.empty() || idle.back().since_ns > event.time_ns)
    return {descriptors_.add_track(parent, name), pool.index, generation_};
  const uint64_t uuid = idle.back().uuid;
  idle.pop_back();
  return {uuid, pool.index, generation_};
}

void AsyncTracks::release(const Lease& track, int64_t time_ns) {
  if (track.generation == generation_) idle_tracks_[track.pool].push_back({track.uuid, time_ns});
}

void AsyncTracks::finish() {
  write_all_begins();
  workspace_.losses.add(kStrayAsyncEnd, stray_ends_);
}

}  // namespace traceconv::perfetto_writer
