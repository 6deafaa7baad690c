// The payloads that are not decoded, for the report.
#pragma once

#include <cstdint>
#include <string_view>

namespace traceconv::perfetto {

struct PayloadName {
  uint32_t number;
  std::string_view name;
  bool is_bookkeeping = false;  // It describes the recording, and holds no event.
};

constexpr PayloadName kPayloadNames[] = {
    {4, "inode_file_map"},
    {33, "trace_config", true},
    {34, "ftrace_stats", true},
    {35, "trace_stats", true},
    {36, "synchronization_marker", true},
    {46, "trigger"},
    {51, "chrome_metadata", true},
    {53, "gpu_render_stage_event"},
    {56, "heap_graph"},
    {57, "graphics_frame_event"},
    {64, "deobfuscation_mapping"},
    {67, "cpu_info", true},
    {68, "smaps_packet"},
    {69, "service_event", true},
    {73, "memory_tracker_snapshot"},
    {78, "ui_state", true},
    {84, "statsd_atom"},
    {89, "trace_uuid", true},
    {90, "track_event_range_of_interest", true},
    {95, "etw_events"},
    {124, "trace_provenance", true},
    {135, "stack_sample"},
};

}  // namespace traceconv::perfetto
