#pragma once

#include <tsl/robin_map.h>

#include <deque>

#include "converter/base/hash.h"
#include "converter/ir/event.h"

namespace traceconv::perfetto_writer {

// Programs use a flow's key again, and the trace processor refuses a second start under one id.
class FlowIds {
 public:
  // Takes flow points in time order. The result has an id for its value, and is valid until the next end_batch().
  const Event& with_id(const Event& point) {
    const uint32_t* known = find(point.value);
    uint32_t reuses = known != nullptr ? *known : 0;
    if (point.kind == Kind::kFlowStart) {
      reuses += known != nullptr ? 1 : 0;
      remember(point.value, reuses);
    }
    if (reuses == 0) return point;
    Event& copy = copies_.emplace_back(point);
    copy.value = hash_pair(point.value, reuses);
    return copy;
  }

  void end_batch() { copies_.clear(); }

 private:
  // At least this many of the latest keys are remembered.
  static constexpr size_t kRemembered = 30'000;
  using Reuses = tsl::robin_map<uint64_t, uint32_t, NumberHash>;

  const uint32_t* find(uint64_t key) const {
    for (const Reuses* keys : {&recent_, &older_}) {
      if (const auto found = keys->find(key); found != keys->end()) return &found->second;
    }
    return nullptr;
  }

  void remember(uint64_t key, uint32_t reuses) {
    if (recent_.size() == kRemembered) {
      older_.swap(recent_);
      recent_.clear();
    }
    recent_[key] = reuses;
  }

  Reuses recent_;
  Reuses older_;
  std::deque<Event> copies_;
};

}  // namespace traceconv::perfetto_writer
