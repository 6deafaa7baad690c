// A format may copy a trace to itself, whole or in part, without decoding it into the IR. That keeps what the IR has no
// place for.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "converter/base/bytes.h"
#include "converter/base/output.h"

namespace traceconv {

struct CopyRequest {
  bool cuts = false;  // By time.
  // Given a process's pid and name. Empty if all are kept.
  std::function<bool(int64_t, std::string_view)> keeps_process{};
  std::function<void()> on_progress;  // Called often. It may throw.
};

// A trace that has been surveyed. Times are on its own clock. A list of edges ascends, and a part reaches from one edge
// to just before the next.
class TraceCopy {
 public:
  virtual ~TraceCopy() = default;

  // Edges from `start_ns` to `end_ns`, with about `bytes` of the input's events between each two.
  virtual std::vector<int64_t> edges_by_size(int64_t start_ns, int64_t end_ns, uint64_t bytes) = 0;
  // Returns whether each part has events.
  virtual std::vector<bool> plan(std::span<const int64_t> edges) = 0;
  // Writes the parts of the last plan, but for those whose output is null. Returns a figure for count_left_out().
  virtual uint64_t write(std::span<Output* const> outputs) = 0;
  // How many source events are in none of the parts between these times, given the sum of their figures.
  virtual uint64_t count_left_out(int64_t start_ns, int64_t end_ns, uint64_t written) = 0;

  // Of the events that the survey counted without a row.
  int64_t first_ns = kInt64Max;
  int64_t last_ns = kInt64Min;
};

}  // namespace traceconv
