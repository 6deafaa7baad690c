// The events of the .NET runtime that the pipeline and the writers treat in a way of their own.
#pragma once

#include <string_view>

#include "converter/ir/record_type.h"

namespace traceconv {

// The runtime samples every thread at each tick. One type has the samples in managed code. The other, which is
// `is_off_cpu`, has the rest: the runtime cannot tell a wait from work in native code.
inline bool is_thread_sample(const RecordType& type) {
  return type.metric.kind == MetricKind::kDuration && type.provider == "Microsoft-DotNETCore-SampleProfiler";
}
inline bool is_outside_managed_code(const RecordType& type) { return type.is_off_cpu && is_thread_sample(type); }

// The leaf frame that outputs add to those samples. It is not in the IR, so NetTrace gets the stacks as they were.
constexpr std::string_view kOutsideManagedCode = "[outside managed code]";
// What --event calls the samples in managed code.
constexpr std::string_view kManagedSamples = "managed";

// Viewers know the fields of these records by themselves.
inline bool is_of_dotnet_runtime(const RecordType& type) {
  return type.provider.starts_with("Microsoft-Windows-DotNETRuntime") ||
         type.provider.starts_with("Microsoft-DotNETCore-");
}

// Whether the records only say what code and processes there are, and so nothing of what the program did.
inline bool only_names_code(const RecordType& type) {
  if (type.provider == "Microsoft-Windows-DotNETRuntimeRundown") return true;
  if (type.provider == "Microsoft-DotNETCore-EventPipe") return type.name == "ProcessInfo";
  if (type.provider != "Microsoft-Windows-DotNETRuntime") return false;
  const std::string_view name = type.name;
  return name.starts_with("Loader/") || name.starts_with("Method/Load") || name.starts_with("Method/Unload") ||
         name.starts_with("Method/DC") || name == "Method/ILToNativeMap" || name == "Method/MethodDetails";
}

}  // namespace traceconv
