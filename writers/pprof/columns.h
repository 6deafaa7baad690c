#pragma once

#include <string>
#include <vector>

#include "converter/analysis/profile/series.h"

namespace traceconv::pprof_writer {

struct Column {
  std::string name;
  std::string unit;
  uint32_t series = 0;
  Measure measure = Measure::kCount;
};

// A count for each series, then its weight and its sum of --weight FIELD where it has them; for an aggregate, only the
// weight. The column that a viewer is to show first is moved to the end, where speedscope looks for it.
std::vector<Column> make_columns(const std::vector<Series>& series, const FormatOptions& options);

}  // namespace traceconv::pprof_writer
