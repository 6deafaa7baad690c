#pragma once

#include "readers/chrome_json/present_event.h"
#include "readers/chrome_json/window_tables.h"

namespace traceconv::chrome_json {

// Adds a row like `row` for each numeric arg of a C event. The first stands for the event, and keeps the args that are
// no numbers. False, with nothing changed, if no arg is a number.
bool add_counter_rows(PresentEvent& event, Event row, WindowTracks& tracks, Window& window);

}  // namespace traceconv::chrome_json
