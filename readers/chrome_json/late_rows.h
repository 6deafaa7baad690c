// Finishes the rows that depend on what comes later in the file.
#pragma once

#include <map>
#include <vector>

#include "converter/base/block_store.h"
#include "converter/ir/reader.h"
#include "converter/ir/value.h"
#include "readers/chrome_json/window.h"
#include "readers/common/stacks/frame_tree.h"

namespace traceconv::chrome_json {

// `stackFrames` may follow the events that use it, so from the first such event on all rows wait, which keeps their
// order. An X event without a duration waits alone: it may be a begin on its thread only if no end there can close it.
class LateRows {
 public:
  explicit LateRows(TraceBuilder& trace);

  // Takes the window's rows, whose tracks are the catalog's by now.
  void add(Window& window);
  void note_end(const Event& end) {
    std::optional<int64_t>& last_ns = last_ends_ns_[end.track];
    last_ns = std::max(last_ns.value_or(end.time_ns), end.time_ns);
  }
  // A member of `stackFrames`.
  void add_frame(std::string_view id, const Value& frame);
  void finish();

 private:
  void hold(const Event& row);
  void store_held();
  void release(Event row);
  TrackId track_for_unended(const Event& row);
  TypeId sample_type(std::string_view name, bool is_event);

  TraceBuilder& trace_;
  bool holds_all_ = false;
  Buffer held_;
  BlockStore stored_;

  FrameTree frames_;
  std::vector<FrameId> stack_;
  IdMap<TrackId, std::optional<int64_t>> last_ends_ns_;
  IdMap<TrackId, TrackId> unended_lanes_;
  std::map<std::string, TypeId, std::less<>> sample_types_[2];  // By name; those of P events second.
  bool has_main_type_ = false;
};

}  // namespace traceconv::chrome_json
