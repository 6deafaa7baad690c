#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "converter/ir/ids.h"

namespace traceconv {

enum class Clock : uint8_t { kMonotonic, kMonotonicRaw, kBoottime, kRealtime };

// What holds for a whole trace.
struct TraceInfo {
  // The trace's times plus `offset_ns` are times on `clock`. An offset of 0 names the trace's own clock.
  struct ClockOffset {
    Clock clock;
    int64_t offset_ns;
  };
  std::vector<ClockOffset> clocks;  // Empty when the source does not say.
  bool is_on_sched_clock = false;   // The Linux scheduler's, which only looks like the monotonic one.

  std::string hostname;
  uint32_t cpu_count = 0;  // More than every cpu number, or 0 if unknown.
  uint8_t pointer_size = 8;

  // A profile has no times: every event is at 0, and a timeline made from it is invented.
  bool is_profile = false;
  std::optional<int64_t> profile_duration_ns;

  // What the events hold, for writers that must know it before they meet it. The pipeline sets the first two from the
  // events that come before the first watermark; a reader that sends watermarks sets them for the rest.
  bool has_main_samples = false;
  bool has_switches = false;
  bool is_dotnet_runtime = false;  // Its samples and stacks are those that the .NET runtime wrote.

  std::vector<TypeId> sample_types;  // In the source's order, those without samples too. May be left empty.
  uint64_t lost_events = 0;          // By the recorder.
  std::string attributes;            // Packed; see attributes.h.

  void list_sample_type(TypeId type) {
    if (std::find(sample_types.begin(), sample_types.end(), type) == sample_types.end()) sample_types.push_back(type);
  }

  std::optional<int64_t> offset_to(Clock clock) const {
    for (const ClockOffset& known : clocks) {
      if (known.clock == clock) return known.offset_ns;
    }
    return std::nullopt;
  }
};

}  // namespace traceconv
