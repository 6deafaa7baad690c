// The names and units by which formats understand one another.
#pragma once

#include <optional>
#include <string_view>

#include "converter/ir/record_type.h"

namespace traceconv {

// The nanoseconds in one unit of a metric, or nothing if it does not measure time.
inline std::optional<int64_t> unit_ns(const Metric& metric) {
  if (metric.unit == "seconds") return 1'000'000'000;
  if (metric.unit == "milliseconds") return 1'000'000;
  if (metric.unit == "microseconds") return 1'000;
  return metric.kind == MetricKind::kDuration ? std::optional<int64_t>(1) : std::nullopt;
}

}  // namespace traceconv
