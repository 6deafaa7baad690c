#include "writers/chrome_json/viewer_times.h"

#include <algorithm>

namespace traceconv::chrome_json_writer {
namespace {

// From here on, a double of microseconds is too coarse for nanoseconds.
constexpr int64_t kCoarseNs = (int64_t{1} << 41) * 1000;
constexpr size_t kMaxRemembered = size_t{1} << 16;

// A nudge that is `steps` away from another at that time. A step outweighs the rounding of both sums.
int16_t nudge_beside(int16_t other, int steps, int64_t written_ns) {
  const int bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(written_ns) / 1000));
  const int64_t step = int64_t{1} << std::max(bits - 53 + Line::kNudgeBits + 2, 0);
  return static_cast<int16_t>(std::clamp<int64_t>(other + steps * step, -Line::kMaxNudge, Line::kMaxNudge));
}

}  // namespace

int64_t time_base_ns(std::span<const Event> first_events) {
  const int64_t first_ns = first_events.front().time_ns;
  const auto has_fraction = [](const Event& event) { return event.time_ns % 1000 != 0; };
  const bool moves = first_ns < 0 || first_ns >= kEpochNs ||
                     (first_ns >= kCoarseNs && std::any_of(first_events.begin(), first_events.end(), has_fraction));
  return moves ? round_down(first_ns, 1'000'000'000) : 0;
}

template <typename T>
void EdgeTies::push(std::vector<T>& to, const T& item) {
  if (to.size() == to.capacity()) [[unlikely]] {
    if (to.size() >= kMaxRemembered) {
      to.erase(to.begin(), to.begin() + kMaxRemembered / 2);
    } else {
      charge_.add(static_cast<int64_t>(std::max<size_t>(to.size(), 1) * sizeof(T)));
    }
  }
  to.push_back(item);
}

void EdgeTies::add_begin(TrackState& track, int64_t time_ns) { push(track.open_starts_ns, time_ns); }

// Those that were written or ended before it.
inline void EdgeTies::take_children(const TrackState& track, std::vector<Written>& written, Written& slice,
                                    int64_t base_ns) {
  for (; !written.empty(); written.pop_back()) {
    const Written& child = written.back();
    const bool starts_later = child.start_ns > slice.start_ns;
    if (!starts_later && (child.start_ns != slice.start_ns || !child.waits)) break;
    if (!track.is_inexact || child.end_ns != slice.end_ns) continue;
    const int16_t nudge = nudge_beside(child.end_nudge, starts_later ? 1 : 0, saturating_sub(slice.end_ns, base_ns));
    slice.end_nudge = std::max(slice.end_nudge, nudge);
  }
}

void EdgeTies::add_end(const Event& begin, uint32_t lane, int64_t end_ns, int64_t base_ns) {
  TrackState& track = tracks_[begin.track];
  const std::vector<int64_t>& open = track.open_starts_ns;
  if (open.size() < 2 || open[open.size() - 2] < begin.time_ns) return;  // The innermost, and alone at its start.
  const auto first = std::ranges::lower_bound(open, begin.time_ns);
  if (open.end() - first < 2 || first[1] != begin.time_ns) return;
  if (lane >= track.lanes.size()) track.lanes.resize(lane + size_t{1});
  track.is_inexact |= end_ns % kExactNs != 0;
  Written slice{begin.time_ns, end_ns, 0, 0, true};
  take_children(track, track.lanes[lane], slice, base_ns);
  push(track.lanes[lane], slice);
  if (slice.end_nudge != 0) push(track.waiting, slice);
}

void EdgeTies::place(const Event& event, uint32_t lane, int64_t end_ns, int64_t base_ns, Line& line) {
  TrackState& track = tracks_[event.track];
  std::vector<int64_t>& open = track.open_starts_ns;
  if (event.kind == Kind::kBegin && !open.empty()) {
    const auto own = open.back() == event.time_ns ? open.end() - 1 : std::ranges::lower_bound(open, event.time_ns);
    if (own != open.end() && *own == event.time_ns) open.erase(own);
  }
  if (lane >= track.lanes.size()) track.lanes.resize(lane + size_t{1});
  std::vector<Written>& written = track.lanes[lane];
  Written slice{event.time_ns, line.phase == 'X' ? end_ns : kInt64Max, 0, 0};
  track.is_inexact |= line.phase == 'X' && end_ns % kExactNs != 0;
  const auto beside = [base_ns](int16_t other, int steps, int64_t time_ns) {
    return nudge_beside(other, steps, saturating_sub(time_ns, base_ns));
  };

  take_children(track, written, slice, base_ns);
  std::vector<Written>& waiting = track.waiting;
  while (!waiting.empty() && waiting.back().start_ns > slice.start_ns) waiting.pop_back();
  if (!waiting.empty() && waiting.back().start_ns == slice.start_ns && waiting.back().end_ns == slice.end_ns) {
    slice.end_nudge = waiting.back().end_nudge;
    waiting.pop_back();
  }
  bool touches_another = track.shared_start_ns == slice.start_ns;
  // Those before it. One stays if a slice that is still open began at its end.
  for (; !written.empty() && written.back().end_ns <= slice.start_ns; written.pop_back()) {
    const Written& before = written.back();
    if (before.end_ns == slice.start_ns) {
      touches_another = true;
      if (track.is_inexact)
        slice.start_nudge = std::max(slice.start_nudge, beside(before.end_nudge, 1, slice.start_ns));
    } else if (std::ranges::binary_search(open, before.end_ns)) {
      break;
    }
  }

  const Written* parent = !written.empty() && written.back().end_ns > slice.start_ns ? &written.back() : nullptr;
  const bool starts_with_parent = parent != nullptr && parent->start_ns == slice.start_ns;
  if (starts_with_parent) slice.start_nudge = parent->start_nudge;
  if (slice.end_ns == slice.start_ns) {
    // speedscope takes such an end for that of a slice it touches, or before its own begin, and never closes it.
    slice.end_nudge =
        starts_with_parent || touches_another ? beside(slice.start_nudge, 1, slice.end_ns) : slice.start_nudge;
  } else {
    if (track.is_inexact && parent != nullptr && parent->end_ns == slice.end_ns)
      slice.end_nudge = starts_with_parent ? parent->end_nudge : beside(parent->end_nudge, -1, slice.end_ns);
    push(written, slice);
  }
  line.start_nudge = slice.start_nudge;
  line.end_nudge = slice.end_nudge;
}

}  // namespace traceconv::chrome_json_writer
