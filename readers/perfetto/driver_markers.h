// The ftrace events with which drivers write markers.
#pragma once

#include <cstdint>
#include <optional>

#include "converter/base/proto/wire_reader.h"
#include "readers/common/linux/markers.h"

namespace traceconv::perfetto {

// Nothing if events of that number are no markers. The name is as the event has it, and may not be UTF-8.
std::optional<Marker> driver_marker(uint32_t number, const Message& event);

}  // namespace traceconv::perfetto
