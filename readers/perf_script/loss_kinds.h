// What the perf-script reader can report. docs/formats/perf-script.md explains each.
#pragma once

#include "converter/ir/losses.h"

namespace traceconv::perf_script {

constexpr LossKind kBadLine{"perf-script.bad_line", "skipped lines that belong to no whole record", Severity::kDamage};
constexpr LossKind kCutShort{"perf-script.cut_short", "skipped an incomplete last record", Severity::kDamage};
constexpr LossKind kBadLttng{"perf-script.bad_lttng", "skipped the archive's damaged LTTng trace", Severity::kDamage};

constexpr LossKind kRecorderLost{"perf-script.recorder_lost", "the recorder lost records"};
constexpr LossKind kPerfMessage{"perf-script.perf_message", "skipped perf's own warnings, which may tell of losses"};
constexpr LossKind kSideRecord{"perf-script.side_record", "skipped PERF_RECORD lines of other kinds"};
constexpr LossKind kDetailLine{"perf-script.detail_line",
                               "skipped lines of registers, branches, source code or other details"};
constexpr LossKind kBadText{"perf-script.bad_text", "replaced bytes that are not UTF-8"};
constexpr LossKind kBadTime{"perf-script.bad_time", "moved events with an impossible time to the end of the trace"};

constexpr LossKind kOpenEnd{"perf-script.unclosed", "the last record lacks its closing line end, so it may be cut",
                            Severity::kNote};
constexpr LossKind kNoTimes{"perf-script.no_times", "the text has no times; `perf script -F +time` prints them",
                            Severity::kNote};
constexpr LossKind kNoPeriod{"perf-script.no_period",
                             "samples are counted, not weighted; `perf script -F +period` prints their weights",
                             Severity::kNote};
constexpr LossKind kNoThreadIds{"perf-script.no_thread_ids",
                                "numbered the threads by name; `perf script -F +tid` prints their ids",
                                Severity::kNote};
constexpr LossKind kNoSwitchIns{"perf-script.no_switch_ins",
                                "threads leave the CPU but never return; record with -a, or print --show-switch-events",
                                Severity::kNote};
constexpr LossKind kClockAssumed{"perf-script.clock_assumed",
                                 "placed the samples among LTTng's events as if they were on its monotonic clock",
                                 Severity::kNote};

}  // namespace traceconv::perf_script
