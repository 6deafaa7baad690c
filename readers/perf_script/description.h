// What the comments of `perf script --header` say of the recording.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/ir/trace_info.h"

namespace traceconv::perf_script {

class Description {
 public:
  struct RecordedEvent {
    std::string name;
    int64_t interval_ns = 0;  // If it was sampled at a frequency.
  };

  void add_comments(std::string_view lines);

  const std::vector<RecordedEvent>& events() const { return events_; }
  std::optional<Clock> clock() const { return clock_; }
  // Leaves what an embedded trace has said.
  void describe(TraceInfo& info) const;

 private:
  void add_event(std::string_view text);

  std::vector<RecordedEvent> events_;
  std::map<std::string_view, std::string> properties_;
  std::string hostname_;
  uint16_t cpu_count_ = 0;
  std::optional<Clock> clock_;
  std::optional<int64_t> wall_offset_ns_;
};

}  // namespace traceconv::perf_script
