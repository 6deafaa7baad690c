#include "writers/perfetto/async_tracks.h"

#include "converter/ir/attributes.h"
#include "writers/common/async_losses.h"
#include "writers/common/names.h"

namespace traceconv::perfetto_writer {
namespace {

constexpr LossKind kStrayAsyncEnd{"perfetto.stray_async_end", "dropped ends of async slices that never began"};
constexpr LossKind kTooManyAsync{"perfetto.too_many_async", "left async slices unfinished because too many were open"};

constexpr size_t kMaxOpenAsync = 1 << 17;
constexpr size_t kMaxPoolMemory = 2 << 20;
constexpr size_t kBytesPerOpenAsync = 128;

}  // namespace

void AsyncTracks::add(const Event& event) {
  if (event.kind == Kind::kAsyncEnd) return end(event);
  const bool is_begin = event.kind == Kind::kAsyncBegin;
  if (is_begin && open_slices_ == kMaxOpenAsync) {
    workspace_.losses.add(kTooManyAsync, std::exchange(open_slices_, 0));
    operations_.clear();
  }
  auto found = operations_.find(event.value);
  if (found == operations_.end()) found = operations_.emplace(event.value, start(event)).first;
  Operation& operation = found.value();
  sink_.add({.form = is_begin ? Step::Form::kBegin : Step::Form::kInstant,
             .time_ns = event.time_ns,
             .track_uuid = operation.uuid,
             .event = &event});
  if (is_begin) {
    operation.open.begin_slice(event_name(workspace_.catalog, event), ++serial_);
    charge_.set(++open_slices_ * kBytesPerOpenAsync + pool_keys_.memory());
  } else if (operation.open.empty()) {
    release(operation);
    operations_.erase(found);
  }
}

void AsyncTracks::end(const Event& event) {
  const auto found = operations_.find(event.value);
  if (found == operations_.end()) return void(++stray_ends_);
  Operation& operation = found.value();
  const uint64_t innermost = operation.open.entries().back().slice;
  const bool closes_innermost = operation.open.end_slice(event.name()) == innermost;
  --open_slices_;
  if (!closes_innermost) workspace_.losses.add(kCrossedAsync);
  sink_.add({.form = closes_innermost ? Step::Form::kAsyncEnd : Step::Form::kNamedAsyncEnd,
             .time_ns = event.time_ns,
             .track_uuid = operation.uuid,
             .event = &event});
  if (!operation.open.empty()) return;
  release(operation);
  operations_.erase(found);
}

// The track is named after the operation's first event, unless that says which lane it was on.
AsyncTracks::Operation AsyncTracks::start(const Event& event) {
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

  std::vector<uint64_t>& idle = idle_tracks_[pool.index];
  if (idle.empty()) return {descriptors_.add_track(parent, name), pool.index, generation_};
  const uint64_t uuid = idle.back();
  idle.pop_back();
  return {uuid, pool.index, generation_};
}

void AsyncTracks::release(const Operation& operation) {
  if (operation.generation == generation_) idle_tracks_[operation.pool].push_back(operation.uuid);
}

void AsyncTracks::finish() { workspace_.losses.add(kStrayAsyncEnd, stray_ends_); }

}  // namespace traceconv::perfetto_writer
