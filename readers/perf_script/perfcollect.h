// What lies beside the text in an archive such as perfcollect's .trace.zip: maps of names, and an LTTng trace.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string_view>

#include "converter/ir/reader.h"

namespace traceconv::perf_script {

// Of "/tmp/perf-123.map".
std::optional<int64_t> pid_of_perf_map(std::string_view path);
// The processes that have a perf map in the input's archive.
std::set<int64_t> mapped_pids(const Input& input);

// Names the frames from `first` on that perf printed as unknown.
void name_from_maps(const Input& input, FrameId first, TraceBuilder& trace);

// False if there is none.
bool read_lttng_part(Input& input, TraceBuilder& trace);

}  // namespace traceconv::perf_script
