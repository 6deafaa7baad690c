// The keys of the kProperty attributes in which the pprof reader keeps what the IR has no place for.
#pragma once

#include <string_view>

namespace traceconv::pprof_property {

// Of the trace. kComment may be repeated.
constexpr std::string_view kComment = "pprof.comment";
constexpr std::string_view kDocUrl = "pprof.doc_url";
constexpr std::string_view kDropFrames = "pprof.drop_frames";
constexpr std::string_view kKeepFrames = "pprof.keep_frames";
constexpr std::string_view kMainFile = "pprof.main_file";
constexpr std::string_view kPeriod = "pprof.period";
constexpr std::string_view kPeriodType = "pprof.period_type";
constexpr std::string_view kPeriodUnit = "pprof.period_unit";

}  // namespace traceconv::pprof_property
