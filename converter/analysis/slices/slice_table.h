#pragma once

#include <tsl/robin_map.h>

#include <optional>

#include "converter/analysis/slices/open_slices.h"
#include "converter/ir/event.h"

namespace traceconv {

inline bool begins_slice(Kind kind) { return kind == Kind::kBegin || kind == Kind::kAsyncBegin; }
inline bool ends_slice(Kind kind) { return kind == Kind::kEnd || kind == Kind::kAsyncEnd; }

// A `T` for each slice that is open, on any track or under any async key.
template <typename T>
class SliceTable {
 public:
  void begin(const Event& event, T slice) {
    (event.kind == Kind::kBegin ? on_tracks_[event.track] : async_[event.value])
        .begin_slice(event.name(), std::move(slice));
  }

  std::optional<T> end(const Event& event) {
    if (event.kind == Kind::kEnd) return on_tracks_[event.track].end_slice(event.name());
    const auto open = async_.find(event.value);
    if (open == async_.end()) return std::nullopt;
    std::optional<T> slice = open.value().end_slice(event.name());
    if (open->second.empty()) async_.erase(open);
    return slice;
  }

  // In no useful order.
  template <typename Visit>
  void for_each(Visit visit) const {
    const auto visit_all = [&](const OpenSlices<T>& open) {
      for (const auto& entry : open.entries()) visit(entry.slice);
    };
    for (uint32_t i = 0; i < on_tracks_.size(); ++i) visit_all(*on_tracks_.find(TrackId{i}));
    for (const auto& open : async_) visit_all(open.second);
  }

 private:
  IdMap<TrackId, OpenSlices<T>> on_tracks_;
  tsl::robin_map<uint64_t, OpenSlices<T>, NumberHash> async_;
};

}  // namespace traceconv
