// one_collect writes a tracepoint's bytes as the kernel made them, but declares no padding, and no field after an
// array.
#pragma once

#include "readers/common/linux/sched.h"
#include "readers/nettrace/metadata.h"

namespace traceconv::nettrace {

enum class SchedEvent : uint8_t { kNone, kSwitch, kWakeup };

SchedEvent sched_event_of(const EventMetadata& metadata);

// Gives the scheduler's events and the system calls the fields that the kernel has for them.
void repair_tracepoint(const EventMetadata& metadata, std::vector<WireField>& fields);

// Nothing if the payload is of another size than the kernel's record. The first takes the padding off its end.
std::optional<SchedSwitch> read_sched_switch(std::string_view& payload);
std::optional<SchedWakeup> read_sched_wakeup(std::string_view payload);

}  // namespace traceconv::nettrace
