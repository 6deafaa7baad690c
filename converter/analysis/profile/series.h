#pragma once

#include <string>
#include <vector>

#include "converter/analysis/profile/weight.h"
#include "converter/ir/writer.h"

namespace traceconv {

// Events that may be added to one another: the samples of one perf event, one tracepoint, all slices.
struct Series {
  // In the order in which a profile would rather show them.
  enum class Role : uint8_t { kSamples, kSlices, kWaitSamples, kRecords, kOffCpu, kAsyncSlices };

  Role role = Role::kRecords;
  std::string name;  // The source's.
  Metric metric{};   // Of the weights.
  bool is_main = false;
  bool is_aggregate = false;
  bool is_thread_samples = false;  // Of the .NET runtime.
  bool only_names_code = false;    // Such records are shown only if there is nothing else, and are not missed.
  bool is_switches = false;        // These records are what the time off the CPU is made of.

  uint64_t events = 0;
  int64_t total_weight = 0;  // Of samples and records.
  bool has_weight = false;
  bool lacks_weights = false;        // Some sample or record has none.
  int64_t least_weight = kInt64Max;  // Of the samples or records.
  int64_t greatest_weight = kInt64Min;
  bool has_field = false;   // Some event has the field that --weight names.
  int64_t field_scale = 1;  // What its totals are multiplied by, to keep fractions.

  bool is_waiting() const { return role == Role::kOffCpu || role == Role::kWaitSamples; }
  // Adds the range of the other's weights to this one's.
  void include_weights(const Series& other);
  bool operator==(const Series& other) const;  // Whether they are for the same events.
};

// Which of a series' totals is meant.
enum class Measure : uint8_t { kCount, kWeight, kField };

// The series that an output with one weight shows, or series.size() if --weight fits none.
size_t best_series(const std::vector<Series>& series, const FormatOptions& options);

// The measure that --weight asks for, if the series has it. Otherwise it is the weight, except that samples and records
// are counted if they all weigh the same.
Measure measure_of(const Series& series, const FormatOptions& options);

// As pprof spells units: "count", "nanoseconds", "bytes".
std::string unit_of(const Series& series, Measure measure, const FormatOptions& options);

// For people: "cycles" in "samples", "slices" in "nanoseconds".
ShownWeight shown_weight_of(const Series& series, Measure measure, const FormatOptions& options);

}  // namespace traceconv
