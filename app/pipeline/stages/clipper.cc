#include "app/pipeline/stages/clipper.h"

#include <algorithm>

#include "app/pipeline/stages/clip_marks.h"
#include "converter/analysis/kernel/call_at_edge.h"
#include "converter/ir/conventions.h"

namespace traceconv {
namespace {

// A slice that is a piece already keeps the length that it says, or that it does not know.
ClipMarks marks_with_length(const Event& slice) {
  ClipMarks marks = ClipMarks::of(slice);
  if (!marks.any()) marks.full_ns = slice.kind == Kind::kComplete ? std::optional(slice.signed_value()) : std::nullopt;
  return marks;
}

// The switch as one that only says who enters.
Event entry_of(Event event, TrackId thread) {
  Switch change = event.as_switch();
  change.next = event.track = thread;
  change.prev_known = false;
  event.value = std::bit_cast<uint64_t>(change);
  return event;
}

}  // namespace

Event Clipper::end_of_wait(Event wait) { return entry_of(wait, wait.track); }

void Clipper::add_call_at(int64_t time_ns, const Event& entry, Chunk& to) {
  Buffer attributes;
  attributes.append(entry.attributes());
  if (!is_call_at_edge(entry)) add_attribute(attributes, AttributeKind::kProperty, kCallAtEdge).null();
  Chunk scratch;
  const Event& repeated = scratch.add(entry, {entry.stack(), entry.name(), entry.fields(), attributes.view()});
  const ClipMarks marks{.before_ns = saturating_sub(time_ns, ClipMarks::of(entry).start_ns(entry)), .full_ns = {}};
  Event& row = marks.add_marked(repeated, to);
  row.time_ns = time_ns;
  row.flags |= Event::kDerived;
}

void Clipper::remember_latest(Kept& latest, const Event& event) {
  latest.number = ++kept_;
  latest.event.assign(event);
}

const Event& Clipper::follow(const Event& event) {
  if (begins_slice(event.kind)) {
    open_.begin(event, keep(event));
  } else if (ends_slice(event.kind)) {
    open_.end(event);
  } else if (event.kind == Kind::kComplete && event.end_ns() > edge_ns_) {
    return clip(event);
  } else if (event.kind == Kind::kCounter) {
    remember_latest(counters_[event.track], event);
  } else if (event.kind == Kind::kSwitch) {
    follow_switch(event);
  } else if (event.kind == Kind::kInstant) {
    follow_kernel_record(event);
  }
  return event;
}

const Event& Clipper::clip(const Event& complete) {
  charge_.add(static_cast<int64_t>(2 * sizeof(Kept) + complete.data_size));
  crossing_.push_back(keep(complete));
  ClipMarks marks = marks_with_length(complete);
  marks.goes_on = true;
  clipped_.clear();
  Event& piece = marks.add_marked(complete, clipped_);
  piece.value = saturating_sub(edge_ns_, complete.time_ns);
  return piece;
}

// Slices that begin together become equally long when they are clipped, and then their order says which is the parent.
// The last of `events` is such a piece.
void Clipper::put_outer_first(std::span<Event> events) {
  constexpr size_t kLookBack = 64;
  const auto true_end_of = [](const Event& piece) {
    const ClipMarks marks = ClipMarks::of(piece);
    return marks.goes_on ? saturating_add(marks.start_ns(piece), marks.full_ns.value_or(kInt64Max)) : piece.end_ns();
  };
  events = events.last(std::min(events.size(), kLookBack));
  Event* piece = &events.back();
  for (auto other = events.rbegin() + 1; other != events.rend() && other->time_ns == piece->time_ns; ++other) {
    if (other->kind != Kind::kComplete || other->track != piece->track || other->value != piece->value) continue;
    if (true_end_of(*other) >= true_end_of(*piece)) return;
    std::swap(*other, *piece);
    piece = &*other;
  }
}

void Clipper::follow_kernel_record(const Event& event) {
  const KernelRecord& record = kernel_records_.of(event.type);
  if (record.family == KernelRecord::Family::kNone) return;
  const auto owner = static_cast<uint64_t>(record.is_call() ? catalog_[event.track].tid.value_or(0) : event.cpu);
  const size_t before = calls_.size();
  Kept& entry = calls_[owner * KernelRecord::kFamilies + static_cast<size_t>(record.family)];
  if (calls_.size() != before) charge_.add(4 * sizeof(Kept));
  entry.number = 0;
  if (record.is_entry) remember_latest(entry, event);
}

// Of several switches out in a row, OffCpuTracker takes the last stack.
void Clipper::follow_switch(const Event& event) {
  if (event.cpu != Event::kNoCpu && !is_wait_at_edge(event)) remember_latest(switches_[event.cpu], event);
  const Switch change = event.as_switch();
  if (change.prev_known && !catalog_[event.track].is_idle) {
    Kept& wait = waiting_[event.track];
    if (wait.number == 0 || event.depth != 0) remember_latest(wait, event);
    if (change.prev_state == ThreadState::kDead || change.prev_state == ThreadState::kZombie) wait.number = 0;
  }
  waiting_[change.next].number = 0;
}

Clipper::Cut Clipper::cut() {
  std::vector<const Kept*> going_on;
  const auto gather = [&](const Kept& kept) {
    if (kept.number != 0) going_on.push_back(&kept);
  };
  open_.for_each(gather);
  std::for_each(crossing_.begin(), crossing_.end(), gather);
  for (uint32_t i = 0; i < counters_.size(); ++i) gather(counters_[TrackId{i}]);
  for (const auto& on_cpu : switches_) {
    if (on_cpu.second.event->as_switch().next != TrackId::kNone) gather(on_cpu.second);
  }
  for (const auto& call : calls_) {
    if (call.second.number == 0) continue;
    const Event& entry = *call.second.event;
    if (!kernel_records_.slice_name(entry, kernel_records_.of(entry.type)).starts_with("exit")) gather(call.second);
  }
  std::sort(going_on.begin(), going_on.end(), [](const Kept* a, const Kept* b) { return a->number < b->number; });

  auto ends = std::make_shared<Chunk>();
  for (auto kept = going_on.rbegin(); kept != going_on.rend(); ++kept) {
    const Event& begin = *(*kept)->event;
    if (!begins_slice(begin.kind)) continue;
    Event& end = ClipMarks{.before_ns = {}, .goes_on = true, .full_ns = {}}.add_marked(begin, *ends);
    end.time_ns = edge_ns_;
    end.kind = begin.kind == Kind::kBegin ? Kind::kEnd : Kind::kAsyncEnd;
    end.flags |= Event::kDerived;
  }
  auto carried = std::make_shared<Chunk>();
  for (const Kept* kept : going_on) carry(*kept->event, *carried);
  return {ends, carried, waits()};
}

void Clipper::carry(const Event& event, Chunk& to) const {
  if (event.kind == Kind::kSwitch) {
    to.add(entry_of(event, event.as_switch().next), data_of(event));
  } else if (event.kind == Kind::kCounter) {
    to.add(event, data_of(event));
  } else if (event.kind == Kind::kInstant) {
    add_call_at(edge_ns_, event, to);
  } else {
    ClipMarks marks = marks_with_length(event);
    marks.before_ns = saturating_sub(edge_ns_, marks.start_ns(event));
    Event& rest = marks.add_marked(event, to);
    if (event.kind == Kind::kComplete) rest.value = saturating_sub(event.end_ns(), edge_ns_);
  }
  to.events.back().time_ns = edge_ns_;
  to.events.back().flags |= Event::kDerived;
}

ChunkPtr Clipper::waits() {
  auto waits = std::make_shared<Chunk>();
  Buffer mark;
  add_attribute(mark, AttributeKind::kProperty, kWaitAtEdge).null();
  for (uint32_t i = 0; i < waiting_.size(); ++i) {
    if (waiting_[TrackId{i}].number == 0) continue;
    const Event& left = *waiting_[TrackId{i}].event;
    Switch change = left.as_switch();
    change.next = TrackId::kNone;
    Event& wait = waits->add(left, {left.stack(), left.name(), left.fields(), mark.view()});
    wait.time_ns = edge_ns_;
    wait.value = std::bit_cast<uint64_t>(change);
    wait.flags |= Event::kDerived;
  }
  return waits;
}

}  // namespace traceconv
