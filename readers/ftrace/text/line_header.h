// The columns with which a line of text starts.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace traceconv::ftrace {

struct LineHeader {
  std::string_view instance;
  std::string_view task;
  std::optional<int32_t> tid;
  int32_t tgid = 0;  // 0 is unknown.
  uint16_t cpu = 0;
  std::optional<int64_t> time_ns;
  bool counts_ticks = false;  // The time had no unit.
  std::string_view body;      // The rest of the line.
};

// "[instance:] task-tid [(tgid)] [cpu] [flags] time: body", or the latency form "task-tid CPUflags time: body".
std::optional<LineHeader> parse_event_header(std::string_view line);

// The function_graph tracer's "[time |] cpu) [task-tid |] [flags |] [duration] | call". The body starts at the
// duration.
std::optional<LineHeader> parse_graph_header(std::string_view line);

// Reads "task-tid" into the header.
bool parse_task(std::string_view text, LineHeader& header);

}  // namespace traceconv::ftrace
