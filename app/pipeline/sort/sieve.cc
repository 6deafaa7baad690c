#include "app/pipeline/sort/sieve.h"

#include <algorithm>
#include <filesystem>

#include "app/pipeline/stages/kernel_calls.h"
#include "app/pipeline/stages/selector.h"
#include "converter/analysis/slices/slice_table.h"
#include "converter/ir/conventions.h"

namespace traceconv {
namespace {

// The recorders of a trace's processes start within about a second of one another.
constexpr int64_t kWidestMarginNs = 1'000'000'000;
constexpr int64_t kMarginShare = 16;
// The pairs of further async keys are left to the window.
constexpr size_t kMaxSiftedKeys = 1 << 17;

bool can_be_read_again(const std::string& path) {
  std::error_code ignored;
  return path != "-" &&
         (std::filesystem::is_regular_file(path, ignored) || std::filesystem::is_directory(path, ignored));
}

}  // namespace

bool Sieve::suits(const Request& request) {
  const Selection& selection = request.selection;
  return (selection.start || selection.end) && request.inputs.size() == 1 && request.offsets_ns.empty() &&
         selection.excluded.empty() && !KernelCalls::is_needed(request);
}

// A selection hides switches, so any other one may be a CPU's last.
Sieve::Sieve(const Workspace& workspace, const Request& request, const Hindsight& hindsight)
    : catalog_(workspace.catalog),
      selection_(request.selection),
      can_read_again_(can_be_read_again(request.inputs.front())),
      needs_every_switch_(Selector::is_needed(request)),
      charge_(workspace.budget, "threads and async slices outside the cut"),
      known_(hindsight),
      kernel_records_(workspace.catalog) {
  if (!can_read_again_) known_.has_tangled_tracks = known_.has_tangled_keys = true;
  if (known_.origin_ns) move_edges(*known_.origin_ns);
}

int64_t Sieve::time_of(const Moment& moment) const {
  return moment.is_on_clock ? moment.ns : saturating_add(origin_ns_, moment.ns);
}

// The edges only move back, so what is after the window stays there.
void Sieve::move_edges(int64_t first_ns) {
  origin_ns_ = std::min(origin_ns_, first_ns);
  if (selection_.end && time_of(*selection_.end) != kInt64Max) last_ns_ = saturating_sub(time_of(*selection_.end), 1);
  if (!selection_.start) return;
  edge_ns_ = time_of(*selection_.start);
  if (before_ns_ && *before_ns_ >= edge_ns_) is_wrong_ = true;
  if (known_.origin_ns || selection_.start->is_on_clock) {
    start_ns_ = edge_ns_;
  } else if (can_read_again_) {
    start_ns_ = saturating_sub(edge_ns_, std::clamp<int64_t>(selection_.start->ns / kMarginShare, 0, kWidestMarginNs));
  }
}

void Sieve::settle(int64_t time_ns) {
  if (!known_.origin_ns && origin_ns_ <= time_ns) {
    known_.origin_ns = origin_ns_;
    move_edges(origin_ns_);
  }
  if (is_wrong_ && known_.origin_ns) throw Hindsight(known_);
}

TraceBuilder::Wanted Sieve::wanted() const {
  if (!known_.origin_ns) return {.is_settled = false};
  return {start_ns_, last_ns_};
}

std::shared_ptr<Chunk> Sieve::sift(std::shared_ptr<Chunk> chunk, int64_t first_ns) {
  const std::span<const Event> events = chunk->events;
  move_edges(first_ns);
  ++chunk_;
  first_row_ = kNoRow;
  if (first_ns < first_kept_ns_) {
    first_kept_ns_ = first_ns;
    first_row_ = static_cast<uint32_t>(std::ranges::min_element(events, {}, &Event::time_ns) - events.begin());
  }
  outer_.resize(events.size());
  is_paired_.assign(events.size(), 0);
  for (uint32_t row = 0; row < events.size(); ++row) {
    const Event& event = events[row];
    if (event.time_ns < edge_ns_ && (begins_slice(event.kind) || ends_slice(event.kind))) pair(events, row);
    if (event.time_ns < start_ns_) {
      note_before(event);
    } else if (event.time_ns > last_ns_) {
      note_after(event);
    }
  }
  charge_.set(counters_.memory() + entered_.memory() + enters_again_.memory() + on_tracks_.memory() +
              (by_key_.bucket_count() + kernel_places_.bucket_count()) * (sizeof(Pairs) + 2 * sizeof(uint64_t)));

  kept_.clear();
  for (uint32_t row = 0; row < events.size() && !is_wrong_; ++row) {
    const Event& event = events[row];
    const bool is_needed = event.time_ns < start_ns_ ? is_paired_[row] == 0 && is_needed_before(event)
                                                     : event.time_ns <= last_ns_ || is_needed_after(event);
    if (is_needed || row == first_row_) {
      kept_.push_back(row);
    } else {
      dropped_ += event.has(Event::kDerived) ? 0 : 1;
      last_dropped_ns_ = std::max(last_dropped_ns_, event.time_ns);
    }
  }
  if (kept_.size() == events.size()) return chunk;
  auto sifted = std::make_shared<Chunk>();
  sifted->events.reserve(kept_.size());
  for (const uint32_t row : kept_) sifted->add(events[row], data_of(events[row]));
  return sifted;
}

void Sieve::note_before(const Event& event) {
  const auto raise = [&event](Latest& latest) { latest.ns = std::max(latest.ns, event.time_ns); };
  const bool is_over = event.kind == Kind::kComplete && event.end_ns() < start_ns_;
  before_ns_ = std::max(before_ns_.value_or(kInt64Min), is_over ? event.end_ns() : event.time_ns);
  if (event.kind == Kind::kCounter) {
    raise(counters_[event.track]);
  } else if (event.kind == Kind::kSwitch) {
    raise(entered_[event.as_switch().next]);
    if (event.cpu != Event::kNoCpu && !is_wait_at_edge(event)) raise(switched_[event.cpu]);
  } else if (KernelPlace* place = kernel_place(event)) {
    raise(place->before);
  }
}

void Sieve::note_after(const Event& event) {
  const auto lower = [&event](Earliest& earliest) { earliest.ns = std::min(earliest.ns, event.time_ns); };
  if (event.kind == Kind::kSwitch) {
    lower(enters_again_[event.as_switch().next]);
  } else if (KernelPlace* place = kernel_place(event)) {
    lower(place->after);
  }
}

// A begin and an end are a pair if no other begin or end of their place lies between them in time.
void Sieve::pair(std::span<const Event> events, uint32_t row) {
  const Event& event = events[row];
  const bool has_key = is_async(event.kind);
  bool& is_tangled = has_key ? known_.has_tangled_keys : known_.has_tangled_tracks;
  if (is_tangled || (has_key && by_key_.size() == kMaxSiftedKeys && !by_key_.contains(event.value))) return;
  Pairs& pairs = has_key ? by_key_[event.value] : on_tracks_[event.track];
  if (event.time_ns >= pairs.dropped_from_ns && event.time_ns < pairs.dropped_until_ns) is_wrong_ = is_tangled = true;

  const bool is_in_order = event.time_ns >= pairs.latest_ns && row != first_row_;
  pairs.latest_ns = std::max(pairs.latest_ns, event.time_ns);
  const uint32_t begin = std::exchange(pairs.chunk, chunk_) == chunk_ ? pairs.innermost : kNoRow;
  pairs.innermost = kNoRow;
  if (!is_in_order || event.time_ns >= start_ns_) return;
  if (begins_slice(event.kind)) {
    outer_[row] = begin;
    pairs.innermost = row;
  } else if (begin != kNoRow && (event.name_size == 0 || event.name() == event_name(catalog_, events[begin]))) {
    is_paired_[begin] = is_paired_[row] = 1;
    pairs.innermost = outer_[begin];
    pairs.dropped_from_ns = std::min(pairs.dropped_from_ns, events[begin].time_ns);
    pairs.dropped_until_ns = event.time_ns;
  }
}

// What Clipper carries over the edge, unless a later event is known to take its place.
bool Sieve::is_needed_before(const Event& event) {
  if (begins_slice(event.kind) || ends_slice(event.kind)) return true;
  if (event.kind == Kind::kComplete) return event.end_ns() >= start_ns_;
  if (event.kind == Kind::kCounter) return event.time_ns >= counters_[event.track].ns;
  if (event.kind == Kind::kSwitch) return needs_every_switch_ || !is_overtaken(event);
  const KernelPlace* place = kernel_place(event);
  return place != nullptr && event.time_ns >= place->before.ns;
}

// Whether its CPU has switched again since, and both its threads have entered one.
bool Sieve::is_overtaken(const Event& change) {
  const auto has_entered = [&](TrackId thread) { return entered_[thread].ns > change.time_ns; };
  const Switch sides = change.as_switch();
  return (change.cpu == Event::kNoCpu || switched_[change.cpu].ns > change.time_ns) &&
         (sides.next == TrackId::kNone || has_entered(sides.next)) && (!sides.prev_known || has_entered(change.track));
}

// What ends a wait or a system call that is open at the edge.
bool Sieve::is_needed_after(const Event& event) {
  if (event.kind == Kind::kSwitch)
    return event.as_switch().next != TrackId::kNone && event.time_ns <= enters_again_[event.as_switch().next].ns;
  const KernelPlace* place = kernel_place(event);
  return place != nullptr && event.time_ns <= place->after.ns;
}

Sieve::KernelPlace* Sieve::kernel_place(const Event& event) {
  if (event.kind != Kind::kInstant || kernel_records_.of(event.type).family == KernelRecord::Family::kNone)
    return nullptr;
  const KernelRecord& record = kernel_records_.of(event.type);
  const uint64_t owner = record.is_call() ? index_of(event.track) : event.cpu;
  return &kernel_places_[owner * KernelRecord::kFamilies + static_cast<size_t>(record.family)];
}

}  // namespace traceconv
