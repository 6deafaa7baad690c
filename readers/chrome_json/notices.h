// Packs the events that the ordered thread must look at. `Notice` has the layouts.
#pragma once

#include "readers/chrome_json/present_event.h"

namespace traceconv::chrome_json {

void add_metadata_notice(PresentEvent& event, Buffer& to);
// Does nothing for an event without args.
void add_profile_notice(PresentEvent& event, int64_t time_ns, Buffer& to);
void add_thread_name_notice(TrackId track, std::string_view name, Buffer& to);

}  // namespace traceconv::chrome_json
