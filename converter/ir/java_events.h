// The events of Java's Flight Recorder that the pipeline treats in a way of their own.
#pragma once

#include <string_view>

#include "converter/ir/record_type.h"

namespace traceconv {

constexpr std::string_view kFlightRecorder = "JFR";  // The provider of all its types.

// The name of several types of sample that are parts of one whole, such as allocations inside and outside a TLAB.
constexpr std::string_view kJavaAllocations = "alloc";
constexpr std::string_view kJavaLocks = "lock";

inline bool is_part_of_java_total(const RecordType& type) {
  return type.provider == kFlightRecorder && (type.name == kJavaAllocations || type.name == kJavaLocks);
}

inline bool is_java_environment(const RecordType& type) {
  return type.provider == kFlightRecorder && type.name.ends_with("jdk.InitialEnvironmentVariable");
}

}  // namespace traceconv
