#include "writers/perfetto/async_tracks.h"

#include "converter/analysis/names.h"
#include "converter/analysis/slices/async_losses.h"
#include "converter/ir/attributes.h"
#include "converter/ir/conventions.h"

namespace traceconv::perfetto_writer {
namespace {

constexpr LossKind kStrayAsyncEnd{"perfetto.stray_async_end", "dropped ends of async slices that never began"};
constexpr LossKind kTooManyAsync{"perfetto.too_many_async", "left async slices unfinished because too many were open"};

constexpr size_t kMaxPoolMemory = 2 << 20;
constexpr size_t kMaxWaitingBytes = 2 << 20;
constexpr size_t kBytesPerOpenAsync = 128;

}  // namespace

AsyncTracks::AsyncTracks(const Workspace& workspace, Descriptors& descriptors, PageSink& sink)
    : workspace_(workspace), descriptors_(descriptors), sink_(sink), open_(workspace, kTooManyAsync) {}

void AsyncTracks::add(const Event& event) {
  if (event.kind == Kind::kAsyncEnd) return end(event);
  const bool is_begin = event.kind == Kind::kAsyncBegin;
  const bool forgets_all = is_begin && open_.is_full_of_async();
  if (forgets_all) write_all_begins();
  const Operation operation = forgets_all ? Operation() : open_.open(event);
  const Lease home = operation.empty() ? lease(event) : operation.front().slice.home;
  Slice slice{++serial_, home, home};
  if (is_begin && !operation.empty() && waiting_bytes_ < kMaxWaitingBytes) {
    slice.waiting_begin = std::make_unique<OwnedEvent>(event);
    waiting_bytes_ += kBytesPerOpenAsync + event.data_size;
  } else {
    write_begins_at(operation, event.time_ns);
    sink_.add({.form = is_begin ? Step::Form::kBegin : Step::Form::kInstant,
               .time_ns = event.time_ns,
               .track_uuid = home.uuid,
               .event = &event});
  }
  if (is_begin) {
    open_.begin(event, std::move(slice));
  } else if (operation.empty()) {
    release(home, event.time_ns);
  }
}

void AsyncTracks::end(const Event& event) {
  auto closed = open_.end(event);
  if (!closed) return void(++stray_ends_);
  const Operation operation = closed->still_open;
  Slice& slice = closed->slice;
  const bool closes_innermost = move_inner_slices(operation, slice);
  if (slice.waiting_begin != nullptr) {
    write_begins_at(operation, (*slice.waiting_begin)->time_ns);
    write_begin(slice);
  }
  if (!closes_innermost) workspace_.losses.add(kCrossedAsync);
  sink_.add({.form = closes_innermost ? Step::Form::kAsyncEnd : Step::Form::kNamedAsyncEnd,
             .time_ns = event.time_ns,
             .track_uuid = slice.track.uuid,
             .event = &event});
  if (slice.track.uuid != slice.home.uuid) release(slice.track, event.time_ns);
  if (operation.empty()) release(slice.home, event.time_ns);
}

void AsyncTracks::write_begin(Slice& slice) {
  const std::unique_ptr<OwnedEvent> owned = std::move(slice.waiting_begin);
  if (owned == nullptr) return;
  const Event& begin = **owned;
  waiting_bytes_ -= kBytesPerOpenAsync + begin.data_size;
  sink_.add({.form = Step::Form::kBegin, .time_ns = begin.time_ns, .track_uuid = slice.track.uuid, .event = &begin});
}

// Among events of one time, the file's order says which lies in which.
void AsyncTracks::write_begins_at(Operation operation, int64_t time_ns) {
  auto first = operation.end();
  for (; first != operation.begin(); --first) {
    const std::unique_ptr<OwnedEvent>& begin = std::prev(first)->slice.waiting_begin;
    if (begin == nullptr || (*begin)->time_ns != time_ns) break;
  }
  for (; first != operation.end(); ++first) write_begin(first->slice);
}

// Gives the slices that began in `ended` and outlast it tracks of their own. False if one is on its track already.
bool AsyncTracks::move_inner_slices(Operation operation, const Slice& ended) {
  bool all_moved = true;
  for (auto entry = operation.rbegin(); entry != operation.rend() && entry->slice.serial > ended.serial; ++entry) {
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
  open_.for_each([this](Slice& slice) { write_begin(slice); });
}

// The track is named after the operation's first event, unless that says which lane it was on.
AsyncTracks::Lease AsyncTracks::lease(const Event& event) {
  if (pool_keys_.memory() > kMaxPoolMemory) {
    pool_keys_ = StringIndex();
    idle_tracks_.clear();
    ++generation_;
  }
  const std::optional<Value> lane = find_attribute(event.attributes(), AttributeKind::kProperty, kAsyncTrack);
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
