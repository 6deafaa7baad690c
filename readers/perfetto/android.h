// Android's own payloads: the frame timeline, the log, the battery and the power rails.
#pragma once

#include "readers/perfetto/tracks.h"

namespace traceconv::perfetto {

class Android {
 public:
  Android(Context& context, Tracks& tracks) : context_(context), trace_(context.trace), tracks_(tracks) {}

  void read_frame(std::string_view frame_timeline_event, int64_t time_ns);
  void read_log(std::string_view android_log, Sequence& sequence);
  void read_battery(std::string_view battery, int64_t time_ns);
  void read_power_rails(std::string_view power_rails, int64_t time_ns);

 private:
  TypeId type_named(const char* name) { return trace_.catalog.intern(RecordType{.name = name, .source_name = name}); }
  void begin_frame(const WireField& start, Event row);

  Context& context_;
  TraceBuilder& trace_;
  Tracks& tracks_;
  NumberMap<TrackId> open_frames_;  // By cookie.
  NumberMap<TrackId> rails_;        // By index.
  Buffer attributes_;
};

}  // namespace traceconv::perfetto
