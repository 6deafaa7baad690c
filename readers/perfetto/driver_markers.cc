#include "readers/perfetto/driver_markers.h"

#include <algorithm>

#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto {
namespace {

// Where drivers' own events keep their parts. `letter` is B, E or C; older ones have only `is_begin`.
constexpr struct DriverMarker {
  uint32_t number, pid, name, old_name, letter, is_begin, value;
} kDriverMarkers[] = {
    {80, 1, 2, 0, 0, 3, 0},  {333, 1, 2, 0, 3, 5, 4}, {348, 1, 4, 2, 5, 3, 6},
    {349, 1, 4, 0, 5, 0, 6}, {350, 2, 1, 0, 3, 0, 4}, {484, 1, 2, 0, 4, 3, 5},
};

}  // namespace

std::optional<Marker> driver_marker(uint32_t number, const Message& event) {
  using pftrace::KernelMarker;
  Marker marker;
  uint64_t letter = 0;
  const auto* driver = std::ranges::find(kDriverMarkers, number, &DriverMarker::number);
  if (driver != std::end(kDriverMarkers)) {
    letter = event[driver->letter] != 0 ? event[driver->letter] : event[driver->is_begin] != 0 ? 'B' : 'E';
    marker.name = event.bytes(event.has(driver->name) ? driver->name : driver->old_name);
    marker.tgid = event.as_int32(driver->pid);
    marker.number = event.as_int(driver->value);
  } else if (number == pftrace::FtraceEvent::kKernelMarker) {
    const uint64_t flags = event[KernelMarker::kFlags];
    letter = (flags & 1) != 0 ? 'B' : (flags & 2) != 0 ? 'E' : (flags & 4) != 0 ? 'C' : 0;
    marker.name = event.bytes(KernelMarker::kName);
    marker.tgid = event.as_int32(KernelMarker::kPid);
    marker.number = event.as_int(KernelMarker::kValue);
  } else {
    return std::nullopt;
  }
  using Form = Marker::Form;
  marker.form = letter == 'B'   ? Form::kBegin
                : letter == 'E' ? Form::kEnd
                : letter == 'C' ? Form::kCounter
                                : Form::kInstant;
  if (marker.form == Form::kEnd) marker.name = {};
  return marker;
}

}  // namespace traceconv::perfetto
