#include "writers/perfetto/async_tracks.h"

#include "converter/analysis/names.h"
#include "converter/ir/attributes.h"
#include "converter/ir/conventions.h"

namespace traceconv::perfetto_writer {
namespace {

constexpr LossKind kStrayAsyncEnd{"perfetto.stray_async_end", "dropped ends of async slices that never began"};
constexpr LossKind kTooManyAsync{"perfetto.too_many_async", "left async slices unfinished because too many were open"};

constexpr size_t kMaxPoolMemory = 2 << 20;

}  // namespace

AsyncTracks::AsyncTracks(const Workspace& workspace, Descriptors& descriptors, PageSink& sink)
    : workspace_(workspace), descriptors_(descriptors), sink_(sink), lanes_(workspace, *this, kTooManyAsync) {}

void AsyncTracks::add(const Event& event) { stray_ends_ += lanes_.add(event) ? 0 : 1; }

void AsyncTracks::on_start(const Event& event, const Lease& track) {
  sink_.add({.form = event.kind == Kind::kAsyncBegin ? Step::Form::kBegin : Step::Form::kInstant,
             .time_ns = event.time_ns,
             .track_uuid = track.uuid,
             .event = &event});
}

void AsyncTracks::on_end(const Event& end, const Lease& track, std::monostate /*note*/, bool is_innermost) {
  sink_.add({.form = is_innermost ? Step::Form::kAsyncEnd : Step::Form::kNamedAsyncEnd,
             .time_ns = end.time_ns,
             .track_uuid = track.uuid,
             .event = &end});
}

// The track is named after the operation's first event, unless that says which lane it was on.
AsyncTracks::Lease AsyncTracks::open_lane(const Event& event, bool /*is_extra*/) {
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

void AsyncTracks::close_lane(const Lease& track, int64_t time_ns) {
  if (track.generation == generation_) idle_tracks_[track.pool].push_back({track.uuid, time_ns});
}

void AsyncTracks::finish() {
  lanes_.flush();
  workspace_.losses.add(kStrayAsyncEnd, stray_ends_);
}

}  // namespace traceconv::perfetto_writer
