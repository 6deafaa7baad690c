#include "readers/speedscope/rows.h"

#include <algorithm>
#include <span>

#include "readers/common/json/numbers.h"
#include "readers/speedscope/losses.h"

namespace traceconv::speedscope {

PartRows::PartRows(const Document& document, const Part& part, const Measure& measure, TrackId track,
                   TraceBuilder& trace)
    : document_(document),
      part_(part),
      measure_(measure),
      trace_(trace),
      charge_(trace.budget, "open frames"),
      row_{.type = measure.type, .track = track, .kind = Kind::kSample, .flags = Event::kHasValue},
      samples_(document.columns, part.samples),
      weights_(document.columns, part.weights),
      samples_left_(part.has_events() ? 0 : std::min(part.samples.rows, part.weights.rows)),
      lays_out_(measure.is_time && !trace.catalog.info.is_profile),
      next_block_(part.first_block),
      without_weight_(std::max(part.samples.rows, part.weights.rows) - samples_left_) {
  if (has_slices(part, measure)) row_.flags = 0;
  if (!lays_out_) return;
  trace.losses.add(kLaidOut, samples_left_);
  const int64_t start_ns = json::scaled_integer(part.start, measure.scale);
  row_.time_ns = start_ns == kInt64Min ? 0 : start_ns;
}

void PartRows::count_losses() {
  trace_.losses.add(kNoWeight, without_weight_);
  trace_.losses.add(kRoundedWeight, rounded_);
  trace_.losses.add(kUnknownFrame, unknown_frames_);
  trace_.losses.add(kBadEvent, bad_events_);
  trace_.losses.add(kEarlyEvent, early_);
  trace_.losses.add(kStrayClose, stray_);
  trace_.losses.add(kSlicePlace, with_place_);
}

// kInt64Min if it is no number, or too large.
int64_t PartRows::scaled(double value) {
  const int64_t result = json::scaled_integer(value, measure_.scale);
  rounded_ += measure_.is_time || result == kInt64Min || is_whole_at(value, measure_.scale) ? 0 : 1;
  return result;
}

FrameId PartRows::frame_at(uint64_t index) {
  if (index < document_.frames.size()) [[likely]]
    return document_.frames[index];
  ++unknown_frames_;
  return trace_.catalog.intern_frame("[unknown]");
}

const Line& PartRows::line_of(FrameId frame) const {
  const Catalog& catalog = trace_.catalog;
  return catalog[catalog[frame].symbol()].lines.front();
}

std::string_view PartRows::name_of(FrameId frame) const { return trace_.catalog[line_of(frame).function]; }

bool PartRows::fill_samples(ChunkFiller& to) {
  for (; samples_left_ != 0; --samples_left_) {
    if (to.full()) return true;
    const std::string_view cells = samples_.list();
    const int64_t weight = scaled(weights_.number());
    if (weight == kInt64Min) {
      ++without_weight_;
      continue;
    }
    if (stack_.size() < cells.size()) stack_.resize(cells.size());
    FrameId* const end = stack_.data() + stack_.size();
    FrameId* leaf = end;
    for (const char* at = cells.data(); at != cells.data() + cells.size();)
      *--leaf = frame_at(static_cast<uint64_t>(json::ColumnCursor::take_integer(at)));
    row_.value = static_cast<uint64_t>(weight);
    to.add(row_, {.stack = {leaf, end}});
    if (lays_out_ && weight > 0) row_.time_ns = row_.end_ns();
  }
  return false;
}

bool PartRows::fill_events(ChunkFiller& to) {
  while (!to.full()) {
    if (events_.empty() && next_block_ == part_.block_limit) return false;
    if (events_.empty()) events_ = document_.events.get(next_block_++, scratch_);
    add_event(load<FrameEvent>(events_.data()), to);
    events_.remove_prefix(sizeof(FrameEvent));
  }
  charge_.set(open_.capacity() * sizeof(uint32_t));
  return true;
}

void PartRows::add_event(const FrameEvent& event, ChunkFiller& to) {
  const int64_t at = scaled(event.at);
  if (at == kInt64Min) return void(++bad_events_);
  early_ += at < now_ ? 1 : 0;
  if (!measure_.is_time && at > now_ && !open_.empty()) add_sample_of_open_frames(saturating_sub(at, now_), to);
  now_ = std::max(now_, at);
  if (measure_.is_time) row_.time_ns = now_;
  if (event.opens == 0) return close(event.frame, to);
  open_.push_back(event.frame);
  if (!measure_.is_time) return;
  if (event.frame < document_.frames.size()) {
    const Line& line = line_of(document_.frames[event.frame]);
    with_place_ += line.file != StringId::kNone || line.line != 0 ? 1 : 0;
  }
  if (to.repeat(row_, event.frame)) return;
  const std::string_view name = name_of(frame_at(event.frame));
  if (event.frame < document_.frames.size() && name.size() <= kMaxNameSize) to.share_next(event.frame);
  row_.kind = Kind::kBegin;
  to.add(row_, {.name = name});
}

void PartRows::add_sample_of_open_frames(int64_t amount, ChunkFiller& to) {
  stack_.clear();
  // One frame beyond the limit is enough for the cut to be counted.
  for (auto frame = open_.rbegin(); frame != open_.rend() && stack_.size() <= kMaxStackDepth; ++frame)
    stack_.push_back(frame_at(*frame));
  row_.value = static_cast<uint64_t>(amount);
  to.add(row_, {.stack = stack_});
}

// Rounding makes some producers close a frame just before those inside it.
void PartRows::close(uint32_t frame, ChunkFiller& to) {
  constexpr size_t kLongestSearch = 1024;
  const auto limit = open_.rbegin() + static_cast<ptrdiff_t>(std::min(open_.size(), kLongestSearch));
  const auto found = std::find(open_.rbegin(), limit, frame);
  if (found == limit) return void(++stray_);
  const bool is_innermost = found == open_.rbegin();
  open_.erase(found.base() - 1);
  if (!measure_.is_time) return;
  row_.kind = Kind::kEnd;
  to.add(row_, {.name = is_innermost ? std::string_view() : name_of(frame_at(frame))});
}

}  // namespace traceconv::speedscope
