#pragma once

#include <tsl/robin_map.h>

#include <deque>
#include <utility>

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
    copy.value = flow.id(point.value);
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
        Event{.time_ns = event.time_ns, .value = flow.id(attribute.value.bits), .track = event.track, .kind = kind});
  }

  void end_batch() { points_.clear(); }

 private:
  // At least this many of the latest keys are remembered.
  static constexpr size_t kRemembered = 65'000;

  struct Flow {
    uint32_t starts = 0;
    bool is_open = false;

    void start() {
      ++starts;
      is_open = true;
    }
    uint64_t id(uint64_t key) const { return starts <= 1 ? key : hash_pair(key, starts - 1); }
  };

  Flow& flow_of(uint64_t key) {
    if (newer_.size() >= kRemembered) {
      older_.swap(newer_);
      newer_.clear();
    }
    const auto [entry, is_new] = newer_.try_emplace(key);
    if (const auto old = is_new ? older_.find(key) : older_.end(); old != older_.end()) entry.value() = old->second;
    return entry.value();
  }

  tsl::robin_map<uint64_t, Flow, NumberHash> newer_, older_;
  std::deque<Event> points_;
};

}  // namespace traceconv
