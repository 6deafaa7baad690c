#pragma once

#include <deque>
#include <utility>
#include <vector>

#include "converter/base/hash.h"
#include "converter/ir/attributes.h"
#include "converter/ir/event.h"

namespace traceconv {

// Programs use a flow's key again, but Perfetto takes each id for one flow only, so a later flow needs another id.
// Takes events in time order. The points that it returns are valid until the next end_batch().
class FlowIds {
 public:
  static constexpr uint8_t kHasNewId = 0x80;  // A flag of the points whose value is no longer their key.

  // A flow point with its id for a value.
  const Event& with_id(const Event& point) {
    Flow& flow = flow_of(point.value);
    if (point.kind == Kind::kFlowStart) flow.start();
    if (flow.starts <= 1) return point;
    Event& copy = points_.emplace_back(point);
    copy.value = flow.id();
    copy.flags |= kHasNewId;
    return copy;
  }

  // The point, without a type, that an event's kFlow or kFlowEnd attribute stands for. Null if it ends no flow.
  const Event* point_of(const Event& event, const Attribute& attribute) {
    Flow& flow = flow_of(attribute.value.bits);
    Kind kind = flow.is_open ? Kind::kFlowStep : Kind::kFlowStart;
    if (attribute.kind == AttributeKind::kFlowEnd) {
      if (!std::exchange(flow.is_open, false)) return nullptr;
      kind = Kind::kFlowEnd;
    }
    if (kind == Kind::kFlowStart) flow.start();
    return &points_.emplace_back(
        Event{.time_ns = event.time_ns, .value = flow.id(), .track = event.track, .kind = kind});
  }

  // Keys are all over a large table, so it pays to announce one some events ahead.
  [[gnu::always_inline]] void prefetch(uint64_t key) const {
    if (!newer_.empty()) __builtin_prefetch(&newer_[slot_of(key)]);
    if (!older_.empty()) __builtin_prefetch(&older_[slot_of(key)]);
  }

  void end_batch() { points_.clear(); }

 private:
  // At least this many of the latest keys are remembered.
  static constexpr size_t kRemembered = 65'000;
  static constexpr size_t kSlots = 1 << 17;

  struct Flow {
    uint64_t key = 0;
    uint32_t starts = 0;
    bool is_open = false;
    bool is_used = false;

    void start() {
      ++starts;
      is_open = true;
    }
    uint64_t id() const { return starts <= 1 ? key : hash_pair(key, starts - 1); }
  };

  static size_t slot_of(uint64_t key) { return NumberHash()(key) % kSlots; }

  // Where the key is, or belongs.
  static Flow& find(std::vector<Flow>& table, uint64_t key) {
    size_t at = slot_of(key);
    while (table[at].is_used && table[at].key != key) at = (at + 1) % kSlots;
    return table[at];
  }

  Flow& flow_of(uint64_t key) {
    if (newer_.empty() || newer_count_ >= kRemembered) {
      older_.swap(newer_);
      newer_.assign(kSlots, {});
      newer_count_ = 0;
    }
    Flow& flow = find(newer_, key);
    if (flow.is_used) return flow;
    if (!older_.empty()) flow = find(older_, key);
    flow.key = key;
    flow.is_used = true;
    ++newer_count_;
    return flow;
  }

  std::vector<Flow> newer_, older_;  // Each is empty, or has kSlots.
  size_t newer_count_ = 0;
  std::deque<Event> points_;
};

}  // namespace traceconv
