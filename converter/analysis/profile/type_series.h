#pragma once

#include "converter/analysis/profile/series.h"
#include "converter/ir/dotnet_events.h"
#include "converter/ir/java_events.h"

namespace traceconv {

// The series of a type's samples, or of its other events. All of .NET's thread samples are one.
inline Series series_of_type(const RecordType& type, bool is_sample) {
  if (is_sample && is_thread_sample(type)) {
    return {.role = Series::Role::kSamples,
            .name = type.source_name,
            .metric = {MetricKind::kDuration, "thread_time", "nanoseconds"},
            .is_main = true,
            .is_thread_samples = true};
  }
  const Series::Role sample_role = type.is_off_cpu ? Series::Role::kWaitSamples : Series::Role::kSamples;
  return {.role = is_sample ? sample_role : Series::Role::kRecords,
          .name = is_part_of_java_total(type) ? type.name : type.counted_name(),
          .metric = type.metric,
          .is_main = type.is_main,
          .is_aggregate = is_sample && type.is_aggregate,
          .is_thread_samples = is_thread_sample(type),
          .only_names_code = !is_sample && only_names_code(type),
          .has_weight = is_sample && type.is_aggregate};
}

}  // namespace traceconv
