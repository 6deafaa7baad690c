// Writes async events. A slice that outlasts one around it gets an id of its own.
#pragma once

#include <string>

#include "converter/analysis/slices/async_lanes.h"
#include "writers/chrome_json/pages.h"
#include "writers/chrome_json/seats.h"

namespace traceconv::chrome_json_writer {

class AsyncRows {
 public:
  AsyncRows(const Workspace& workspace, Seats& seats, Pages& pages)
      : catalog_(workspace.catalog), seats_(seats), pages_(pages), lanes_(workspace, *this) {}

  // Takes async events in time order.
  void add(const Event& event);
  void finish() { lanes_.flush(); }

 private:
  using Lane = uint64_t;  // 0 for the operation's own id.
  // A viewer matches an end by its category and name too, which not every source repeats.
  struct Begin {
    TypeId type;
    std::string name;

    size_t heap_bytes() const { return name.size(); }
  };
  friend AsyncLanes<AsyncRows, Lane, Begin>;

  Lane open_lane(const Event& /*first*/, bool is_extra) { return is_extra ? ++extra_lanes_ : 0; }
  void close_lane(Lane /*lane*/, int64_t /*time_ns*/) {}
  Begin note_of(const Event& begin) const { return {begin.type, std::string(event_name(catalog_, begin))}; }
  void on_start(const Event& event, Lane lane) { add_line(event.kind == Kind::kAsyncBegin ? 'b' : 'n', event, lane); }
  void on_end(const Event& end, Lane lane, const Begin& begin, bool is_innermost);
  void add_line(char phase, const Event& event, Lane lane);

  const Catalog& catalog_;
  Seats& seats_;
  Pages& pages_;
  AsyncLanes<AsyncRows, Lane, Begin> lanes_;
  uint64_t extra_lanes_ = 0;
  Chunk renamed_;
};

}  // namespace traceconv::chrome_json_writer
