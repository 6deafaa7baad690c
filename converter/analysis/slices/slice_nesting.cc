#include "converter/analysis/slices/slice_nesting.h"

#include <utility>

namespace traceconv {
namespace {

// Only overlapping slices need a search along their lane. This keeps thousands of them from costing thousands of steps
// each.
constexpr int kMaxOverlapSteps = 256;

}  // namespace

uint32_t SliceNesting::fresh_entry(uint32_t lane) {
  if (lane >= latest_.size()) latest_.resize(lane + size_t{1}, kNone);
  if (unused_.empty()) {
    entries_.emplace_back();
    return static_cast<uint32_t>(entries_.size() - 1);
  }
  const uint32_t id = unused_.back();
  unused_.pop_back();
  return id;
}

void SliceNesting::start(uint32_t id) {
  Entry& entry = entries_[id];
  entry.phase = Phase::kRunning;
  entry.childless_since_ns = entry.slice.start_ns;
  entry.parent = find_parent(entry.slice);
  if (entry.parent != kNone) {
    update_self_time(entries_[entry.parent], entry.slice.start_ns);
    ++entries_[entry.parent].children;
  }
  if (entry.parent != kNone && entries_[entry.parent].stale != Stale::kNo) [[unlikely]] {
    entry.stale = Stale::kBelowParentsInner;
  } else {
    set_stacks(entry, stack_in(entry.parent));
  }
  entry.is_listed = true;
  entry.earlier = std::exchange(latest_[entry.slice.lane], id);
  if (entry.earlier != kNone) entries_[entry.earlier].later = id;
}

void SliceNesting::end(uint32_t id, int64_t time_ns) {
  Entry& entry = entries_[id];
  entry.slice.end_ns = time_ns;
  if (entry.children == 0) return report(id);
  entry.phase = Phase::kWaiting;
  waiting_.push_back(id);
}

// A stray's length is unknown, so its time is that of the slices around it.
void SliceNesting::abandon(uint32_t id, int64_t time_ns) {
  Entry& entry = entries_[id];
  if (entry.is_stray) {
    share_time(entry, entry.parent, time_ns);
    entry.self_ns = 0;
  }
  end(id, time_ns);
}

// A slice whose end is unknown is taken to fit into any other, until it proves not to.
inline uint32_t SliceNesting::find_parent(const Slice& slice) const {
  uint32_t id = latest_[slice.lane];
  for (int step = 0; id != kNone && step < kMaxOverlapSteps; ++step, id = entries_[id].earlier) {
    const Entry& outer = entries_[id];
    if (outer.phase == Phase::kRunning && (slice.end_ns <= outer.slice.end_ns || slice.end_ns == kInt64Max)) return id;
  }
  return kNone;
}

inline SliceStackId SliceNesting::stack_below(SliceStackId parent, StringId name) {
  if (const SliceStackId known = stacks_.find(parent, name); known != SliceStackId::kEmpty) return known;
  return stacks_[parent].depth < SelfTime::kMaxDepth ? stacks_.child(parent, name) : parent;
}

inline void SliceNesting::set_stacks(Entry& entry, SliceStackId below) {
  entry.stack = stack_below(below, entry.slice.name);
  entry.inner_stack = entry.is_stray ? stack_in(entry.parent) : entry.stack;
  if (entry.stack == below && !std::exchange(entry.is_too_deep, true)) ++too_deep_;
}

// Makes the stacks of a stale slice, and of the stale ones around it.
void SliceNesting::refresh(uint32_t id) {
  for (; id != kNone && entries_[id].stale != Stale::kNo; id = entries_[id].parent) stale_.push_back(id);
  for (; !stale_.empty(); stale_.pop_back()) {
    Entry& entry = entries_[stale_.back()];
    const bool is_below_parent = std::exchange(entry.stale, Stale::kNo) == Stale::kBelowParent;
    set_stacks(entry, is_below_parent ? entries_[entry.parent].stack : stack_in(entry.parent));
  }
}

void SliceNesting::forget_stacks(const std::vector<SliceStackId*>& others) {
  const SliceStacks old = std::exchange(stacks_, {});
  IdMap<SliceStackId, SliceStackId> copies;
  std::vector<SliceStackId> missing;
  const auto copy = [&](SliceStackId stack) {
    for (; stack != SliceStackId::kEmpty && copies[stack] == SliceStackId::kEmpty; stack = old[stack].parent)
      missing.push_back(stack);
    SliceStackId made = copies[stack];
    for (; !missing.empty(); missing.pop_back())
      copies[missing.back()] = made = stacks_.child(made, old[missing.back()].name);
    return made;
  };
  for (SliceStackId* stack : others) *stack = copy(*stack);
  for (Entry& entry : entries_) {
    const bool is_needed = entry.stale == Stale::kNo && (entry.phase != Phase::kReported || entry.children != 0);
    entry.stack = is_needed ? copy(entry.stack) : SliceStackId::kEmpty;
    entry.inner_stack = is_needed ? copy(entry.inner_stack) : SliceStackId::kEmpty;
  }
}

inline void SliceNesting::update_self_time(Entry& entry, int64_t time_ns) {
  if (entry.children == 0) {
    entry.self_ns = saturating_add(entry.self_ns, saturating_sub(time_ns, entry.childless_since_ns));
  }
  entry.childless_since_ns = time_ns;
}

void SliceNesting::settle_waiting() {
  for (const uint32_t id : waiting_) {
    if (entries_[id].phase != Phase::kWaiting) continue;
    move_children_out(id);
    report(id);
  }
  waiting_.clear();
}

// The slice has ended while others that we took for its descendants run on. They become its parent's, and it gets
// back the time that they took from it. One that started with it is the longer of the two, so they change places,
// unless both are begins on a track, whose order says which was meant to be the parent.
void SliceNesting::move_children_out(uint32_t id) {
  Entry& ended = entries_[id];
  const int64_t now_ns = ended.slice.end_ns;
  update_self_time(ended, now_ns);
  refresh(id);
  ++moves_;
  bool has_strays = false;
  uint32_t next = ended.later;
  for (int step = 0; next != kNone && step < kMaxOverlapSteps; ++step, next = entries_[next].later) {
    Entry& inner = entries_[next];
    if (inner.parent == id) {
      --ended.children;
      inner.parent = ended.parent;
      if (inner.parent != kNone) ++entries_[inner.parent].children;
    } else if (inner.parent == kNone || entries_[inner.parent].last_move != moves_) {
      continue;
    }
    inner.last_move = moves_;
    const bool was_inside = inner.slice.start_ns < now_ns;
    const bool keeps_parent = was_inside && inner.parent != ended.parent;
    inner.stale = keeps_parent ? Stale::kBelowParent : Stale::kBelowParentsInner;
    share_time(inner, id, now_ns);
    const bool may_stray = was_inside && !inner.slice.is_async && !inner.slice.is_complete;
    const bool is_longer = inner.slice.start_ns == ended.slice.start_ns && (!may_stray || ended.slice.is_complete);
    inner.is_stray |= may_stray && !is_longer;
    if (is_longer) {
      inner.self_ns = inner.shared_ns = 0;
      refresh(next);
      ended.stack = stack_below(inner.stack, ended.slice.name);
    }
    has_strays |= inner.is_stray;
  }
  while (has_strays && ended.parent != kNone && entries_[ended.parent].is_stray &&
         entries_[ended.parent].phase == Phase::kRunning && entries_[ended.parent].is_listed) {
    detach(ended.parent, now_ns);
  }
}

// Gives `outer` the time that `inner` has taken from it.
void SliceNesting::share_time(Entry& inner, uint32_t outer, int64_t time_ns) {
  update_self_time(inner, time_ns);
  const int64_t taken_ns = inner.self_ns - std::exchange(inner.shared_ns, inner.self_ns);
  if (outer != kNone) entries_[outer].self_ns = saturating_add(entries_[outer].self_ns, taken_ns);
}

// Takes a stray off its lane once it has a stray in it, so that lost ends do not pile up there.
void SliceNesting::detach(uint32_t id, int64_t time_ns) {
  Entry& stray = entries_[id];
  share_time(stray, stray.parent, time_ns);
  refresh(id);
  const uint32_t outer = std::exchange(stray.parent, kNone);
  uint32_t next = stray.later;
  for (int step = 0; next != kNone && step < 2 * kMaxOverlapSteps; ++step, next = entries_[next].later) {
    if (entries_[next].parent != id) continue;
    refresh(next);
    entries_[next].parent = outer;
    --stray.children;
    if (outer != kNone) ++entries_[outer].children;
  }
  if (outer != kNone) --entries_[outer].children;
  unlink(stray);
}

// Reports the slice, and then the ancestors that were only waiting for it.
void SliceNesting::report(uint32_t id) {
  const int64_t now_ns = entries_[id].slice.end_ns;
  while (true) {
    Entry& entry = entries_[id];
    update_self_time(entry, now_ns);
    if (entry.stale != Stale::kNo) [[unlikely]]
      refresh(id);
    entry.phase = Phase::kReported;
    unlink(entry);
    sink_({now_ns, entry.self_ns, entry.slice.track, entry.stack, entry.slice.is_async, entry.slice.start_ns});
    if (entry.children == 0) unused_.push_back(id);

    id = std::exchange(entry.parent, kNone);
    if (id == kNone) return;
    Entry& parent = entries_[id];
    parent.childless_since_ns = now_ns;
    if (--parent.children != 0) return;
    if (parent.phase == Phase::kReported) unused_.push_back(id);
    if (parent.phase != Phase::kWaiting) return;
  }
}

inline void SliceNesting::unlink(Entry& entry) {
  if (!std::exchange(entry.is_listed, false)) return;
  if (entry.earlier != kNone) entries_[entry.earlier].later = entry.later;
  (entry.later != kNone ? entries_[entry.later].earlier : latest_[entry.slice.lane]) = entry.earlier;
  entry.earlier = entry.later = kNone;
}

}  // namespace traceconv
