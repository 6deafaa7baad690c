#include "app/pipeline/stages/merge_seams.h"

#include <algorithm>

#include "converter/ir/attribute_edits.h"
#include "converter/ir/conventions.h"

namespace traceconv {
namespace {

// A writer may have moved the args of a slice's end to the begin of its last piece, which is dropped.
const Event& add_end_with_args(const Event& end, std::string_view of_begin, bool goes_on, Chunk& to) {
  Buffer attributes;
  copy_attributes_if(of_begin, attributes, [&](const Attribute& a) {
    return a.kind == AttributeKind::kArg && !find_attribute(end.attributes(), a.kind, a.key);
  });
  attributes.append(end.attributes());
  Chunk made;
  return ClipMarks{.before_ns = {}, .goes_on = goes_on, .full_ns = {}}.add_marked(
      made.add(end, {end.stack(), end.name(), end.fields(), attributes.view()}), to);
}

}  // namespace

void SeamJoin::add(std::span<const Event> events, Chunk& out) {
  for (const Event& event : events) {
    add_ends_until(event.time_ns, out);
    if (!seams_of(event).any()) {
      out.events.push_back(event);
    } else if (begins_slice(event.kind) || event.kind == Kind::kComplete) {
      add_slice(event, out);
    } else if (ends_slice(event.kind)) {
      add_end(event, out);
    } else if (!is_repeated(event)) {
      out.events.emplace_back(event).value = key_of(event);
    }
  }
}

// A slice whose length is not known stays open from its first piece to its last.
void SeamJoin::add_slice(const Event& event, Chunk& out) {
  const Source::Seams& seams = seams_of(event);
  ClipMarks marks = ClipMarks::of(event);
  const bool is_complete = event.kind == Kind::kComplete;
  if (is_complete && !marks.any()) return out.events.push_back(event);
  if (add_by_length(event, marks, out)) {
    if (!is_complete) open_.begin(in_own_part(event), {.begun = {}, .is_whole = true});
    return;
  }
  const uint64_t identity = hash_pair(hash_bytes(event_name(catalog_, event)), marks.start_ns(event));
  const std::optional<Begun> begun =
      marks.before_ns && seams.joins_previous(event.time_ns) ? take_open(event, identity) : std::nullopt;
  Piece piece{begun.value_or(Begun{event.track, key_of(event)}), identity, marks.goes_on};
  const bool goes_on = marks.goes_on && seams.joins_next(is_complete ? event.end_ns() : kInt64Max);
  if (!begun) {
    marks.goes_on &= !goes_on;
    Event& first = goes_on ? marks.add_marked(event, out) : out.events.emplace_back(event);
    first.value = key_of(event);
    if (is_complete && goes_on) first.kind = Kind::kBegin;
    if (first.kind == Kind::kBegin) first.value = 0;
  }
  if (!is_complete) {
    if (begun && event.kind == Kind::kBegin) piece.attributes = event.attributes();
    open_.begin(in_own_part(event), std::move(piece));
  } else if (goes_on) {
    between_parts_.emplace(identity, piece.begun);
  } else if (begun) {
    Chunk bare, whole;
    Event& row = bare.add(event, {.name = event_name(catalog_, event), .fields = event.fields()});
    row.time_ns = event.end_ns();
    row.value = 0;
    row.track = begun->track;
    row.kind = Kind::kEnd;
    row.flags = Event::kDerived;
    const Event& end = add_end_with_args(row, event.attributes(), marks.goes_on, whole);
    due_ends_.emplace_hint(due_ends_.lower_bound(end.time_ns), end.time_ns, OwnedEvent(end));  // The inner first.
  }
}

// The first piece of a slice that says its length becomes all of it that the merged parts have. False for any other.
bool SeamJoin::add_by_length(const Event& event, ClipMarks marks, Chunk& out) const {
  if (!marks.any() || !marks.full_ns || is_async(event.kind)) return false;
  const Source::Seams& seams = seams_of(event);
  if (marks.before_ns && seams.joins_previous(event.time_ns)) return true;
  const int64_t end_ns = saturating_add(marks.start_ns(event), *marks.full_ns);
  if (!seams.joins_next(end_ns) || end_ns < event.time_ns) return false;
  marks.goes_on = end_ns > seams.last_ns;
  Event& whole = marks.add_marked(event, out);
  whole.kind = Kind::kComplete;
  whole.value = saturating_sub(std::min(end_ns, seams.last_ns), event.time_ns);
  return true;
}

void SeamJoin::add_end(const Event& event, Chunk& out) {
  const auto closed = open_.end(in_own_part(event));
  if (!closed) return void(out.events.emplace_back(event).value = key_of(event));
  const Piece& piece = closed->slice;
  if (piece.is_whole) return;
  const bool goes_on = piece.goes_on || ClipMarks::of(event).goes_on;
  if (goes_on && seams_of(event).joins_next(event.time_ns))
    return void(between_parts_.emplace(piece.identity, piece.begun));
  if (goes_on || !piece.attributes.empty()) {
    add_end_with_args(event, piece.attributes, goes_on, out);
  } else {
    out.events.push_back(event);
  }
  Event& end = out.events.back();
  if (is_async(event.kind)) {
    end.value = piece.begun.key;
  } else {
    end.track = piece.begun.track;
  }
}

void SeamJoin::add_ends_until(int64_t time_ns, Chunk& out) {
  for (; !due_ends_.empty() && due_ends_.begin()->first <= time_ns; due_ends_.erase(due_ends_.begin())) {
    const Event& end = *due_ends_.begin()->second;
    out.add(end, data_of(end));
  }
}

// Of slices with one name and start, the one in the same place is meant, or else the outermost, which was left last.
std::optional<SeamJoin::Begun> SeamJoin::take_open(const Event& event, uint64_t identity) {
  const auto [first, last] = between_parts_.equal_range(identity);
  if (first == last) return std::nullopt;
  auto found = std::find_if(first, last, [&](const auto& open) {
    return place_of(open.second.track).track == place_of(event.track).track &&
           (!is_async(event.kind) || open.second.key == event.value);
  });
  if (found == last) --found;
  const Begun begun = between_parts_.extract(found).mapped();
  if (is_async(event.kind)) {
    Part& part = parts_[place_of(event.track).source];
    part.keys[event.value] = begun.key;
    part.held_keys.insert(begun.key);
  }
  return begun;
}

bool SeamJoin::is_repeated(const Event& event) {
  const MergedPlace& place = place_of(event.track);
  const Source::Seams& seams = seams_of(event);
  if (event.kind == Kind::kCounter) {
    const auto latest = std::exchange(counters_[place.track], std::pair(place.source, event.value));
    return seams.previous_ends_ns && latest && latest->first != place.source && latest->second == event.value;
  }
  if (event.kind != Kind::kSwitch) return false;
  if (is_wait_at_edge(event))
    return (event.as_switch().prev_known ? seams.previous_ends_ns : seams.next_starts_ns).has_value();
  bool& has_own_switch = parts_[place.source].has_own_switch;
  const bool is_carried =
      event.has(Event::kDerived) && !event.as_switch().prev_known && seams.joins_previous(event.time_ns);
  has_own_switch |= !is_carried;
  return !has_own_switch;
}

// The event's value, unless that is an async key which stands for another operation in an earlier part.
uint64_t SeamJoin::key_of(const Event& event) const {
  if (!is_async(event.kind)) return event.value;
  const uint32_t source = place_of(event.track).source;
  const Part& part = parts_[source];
  if (const auto continued = part.keys.find(event.value); continued != part.keys.end()) return continued->second;
  return part.held_keys.contains(event.value) ? hash_pair(event.value, source) : event.value;
}

Event SeamJoin::in_own_part(Event event) const {
  event.value = hash_pair(event.value, place_of(event.track).source);
  return event;
}

}  // namespace traceconv
