// Reads one array of events in parallel windows.
//
// A window is cut where two events seem to meet. The cut is proved when the window before it began at a true boundary
// and was used to its last byte. Otherwise the rest of that window is put in front of this one, which is decoded again.
#pragma once

#include "readers/chrome_json/assembler.h"
#include "readers/common/json/text_stream.h"

namespace traceconv::chrome_json {

// Starts behind the opening bracket, if there is one, and leaves `text` behind the closing one or at the end of the
// file.
// Returns whether the list had its closing bracket.
bool read_event_list(ListKind list, json::TextStream& text, TraceBuilder& trace, Assembler& assembler);

}  // namespace traceconv::chrome_json
