#include "converter/analysis/slices/lost_ends.h"

#include <algorithm>

#include "converter/analysis/names.h"

namespace traceconv {
namespace {

bool is_paired_on_track(const Event& event) {
  return (event.kind == Kind::kBegin || event.kind == Kind::kEnd) && !event.has(Event::kSummary);
}

}  // namespace

LostEnds::LostEnds(const Workspace& workspace, Sink sink)
    : catalog_(workspace.catalog),
      temp_dir_(workspace.options.temp_dir),
      sink_(std::move(sink)),
      charge_(workspace.budget, "open slices") {}

void LostEnds::add(const ChunkPtr& batch) {
  if (batch->kinds.has_any({Kind::kBegin, Kind::kEnd})) {
    for (const Event& event : batch->events) {
      if (is_paired_on_track(event)) follow(event);
    }
  }
  if (deep_lanes_ != 0) return hold(*batch);
  release({});
  begins_passed_ = begins_;
  sink_(batch);
}

void LostEnds::follow(const Event& event) {
  constexpr auto kBytesPerBegin = static_cast<int64_t>(sizeof(OpenSlices<Begin>::Entry));
  Lane& lane = lanes_[event.track];
  deep_lanes_ -= lane.depth > kMaxUnended ? 1 : 0;
  if (event.kind == Kind::kBegin) {
    lane.open.begin_slice(event_name(catalog_, event), {begins_++, 0});
    ++lane.depth;
    charge_.add(kBytesPerBegin);
  } else if (!lane.open.empty()) {
    const size_t ended = lane.open.depth_ended_by(event.name());
    for (auto& entry : std::span(lane.open.entries()).subspan(ended)) {
      lane.depth -= entry.slice.is_stray != 0 ? 0 : 1;
      entry.slice.is_stray = 1;
    }
    lane.open.take(ended);
    charge_.add(-kBytesPerBegin);
  }
  deep_lanes_ += lane.depth > kMaxUnended ? 1 : 0;
}

// Each row is followed by its data, padded so that the next one's stack is aligned.
void LostEnds::hold(const Chunk& batch) {
  block_.clear();
  for (const Event& event : batch.events) {
    block_.put(event);
    const size_t padded = Chunk::padded_size(event.data_size);
    std::fill_n(store_bytes(block_.extend(padded), {event.data, event.data_size}), padded - event.data_size, '\0');
  }
  if (!held_) held_.emplace(temp_dir_);
  held_->add(block_.view());
}

// `flagged` has numbers of begins, in order.
void LostEnds::release(const std::vector<uint64_t>& flagged) {
  auto next = flagged.begin();
  for (size_t i = 0; held_ && i < held_->size(); ++i) {
    const std::shared_ptr<Chunk> batch = Chunk::create();
    for (std::string_view block = held_->get(i, block_); !block.empty();) {
      auto row = load<Event>(block.data());
      row.data = block.data() + sizeof(Event);
      block.remove_prefix(sizeof(Event) + Chunk::padded_size(row.data_size));
      const bool is_begin = row.kind == Kind::kBegin && is_paired_on_track(row);
      if (is_begin && next != flagged.end() && *next == begins_passed_) {
        row.flags |= kFollowsLostEnds;
        ++next;
      }
      begins_passed_ += is_begin ? 1 : 0;
      batch->add(row, data_of(row));
    }
    sink_(batch);
  }
  held_.reset();
}

void LostEnds::finish() {
  std::vector<uint64_t> flagged;
  for (uint32_t track = 0; track < lanes_.size(); ++track) {
    size_t depth = 0;
    for (const auto& entry : lanes_[TrackId{track}].open.entries()) {
      if (entry.slice.is_stray == 0 && ++depth > kMaxUnended) flagged.push_back(entry.slice.number);
    }
  }
  lanes_ = {};
  std::ranges::sort(flagged);
  release(flagged);
}

}  // namespace traceconv
