// Chooses the events that are written as slices, instants or flow points, and gives them to the folder.
#pragma once

#include <span>

#include "converter/analysis/profile/sample_details.h"
#include "converter/analysis/slices/flow_ids.h"
#include "converter/analysis/slices/slice_folder.h"
#include "converter/ir/conventions.h"

namespace traceconv::perfetto_writer {

class alignas(64) SliceFeed {
 public:
  SliceFeed(const Catalog& catalog, TypeId log_type)
      : catalog_(catalog), is_profile_(catalog.info.is_profile), log_type_(log_type) {}

  void add(std::span<const Event> events, size_t index, SliceFolder& folder) {
    constexpr size_t kAhead = 16;
    if (index + kAhead < events.size() && is_flow_point(events[index + kAhead].kind))
      flows_.prefetch(events[index + kAhead].value);
    const Event& event = events[index];
    if (is_flow_point(event.kind)) return folder.add(flows_.with_id(event));
    if (is_folded(event)) folder.add(event);
  }
  void end_batch() { flows_.end_batch(); }

 private:
  bool is_folded(const Event& event) const {
    switch (event.kind) {
      case Kind::kBegin:
      case Kind::kEnd:
      case Kind::kComplete:
        return true;
      case Kind::kInstant:
        return event.type != log_type_;
      case Kind::kSample:
        return !is_profile_ && has_details(catalog_[event.type], event);
      case Kind::kSwitch:
      case Kind::kWakeup:  // An ftrace event has no stack, so an instant shows it.
        return event.depth != 0 && !is_wait_at_edge(event);
      default:
        return false;
    }
  }

  const Catalog& catalog_;
  const bool is_profile_;
  const TypeId log_type_;
  FlowIds flows_;
};

}  // namespace traceconv::perfetto_writer
