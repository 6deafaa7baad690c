#pragma once

#include "converter/ir/losses.h"

namespace traceconv::ftrace {

inline constexpr LossKind kRecorderLost{"ftrace.recorder_lost", "the kernel lost events"};
inline constexpr LossKind kUncountedGap{"ftrace.uncounted_gap", "places where the kernel lost events without counting"};
inline constexpr LossKind kUnknownEvent{"ftrace.unknown_event", "kept events without a usable format as raw bytes"};
inline constexpr LossKind kMisfitEvent{"ftrace.misfit_event", "kept events that do not fit their format undecoded"};
inline constexpr LossKind kUnknownPrintk{"ftrace.unknown_printk", "trace_printk messages could not be formatted"};
inline constexpr LossKind kRepairedText{"ftrace.repaired_text", "replaced bytes that are not UTF-8 in events"};
inline constexpr LossKind kUnknownBlock{"ftrace.unknown_block", "skipped JSON in the page that is no trace"};
inline constexpr LossKind kUnknownLine{"ftrace.unknown_line", "skipped lines that are not understood"};

inline constexpr LossKind kCutShort{"ftrace.cut_short", "the trace is cut short", Severity::kDamage};
inline constexpr LossKind kZeroBytes{"ftrace.hole", "skipped lines or pages with a hole of zero bytes",
                                     Severity::kDamage};
inline constexpr LossKind kDamagedPage{"ftrace.damaged_page", "skipped the rest of damaged pages", Severity::kDamage};
inline constexpr LossKind kDamagedBlock{"ftrace.damaged_block", "skipped damaged parts of the file", Severity::kDamage};
inline constexpr LossKind kLostIndex{"ftrace.lost_index",
                                     "the list of CPUs is missing, so they are numbered in the order of their data",
                                     Severity::kDamage};

inline constexpr LossKind kOverwritten{"ftrace.overwritten",
                                       "the ring buffer overwrote events before the trace starts"};
inline constexpr LossKind kIncompleteSched{"ftrace.incomplete_sched",
                                           "kept scheduler lines that lack a field as plain records", Severity::kNote};
inline constexpr LossKind kTrailingBytes{"ftrace.trailing_bytes", "ignored bytes after the end of the compressed text"};
inline constexpr LossKind kNoLineEnd{"ftrace.no_line_end", "the last event has no line end, and may be incomplete",
                                     Severity::kNote};
inline constexpr LossKind kClockTicks{
    "ftrace.clock_ticks", "the trace clock counts ticks, each shown as a nanosecond; give its rate with --tick-hz"};
inline constexpr LossKind kInventedTimes{
    "ftrace.invented_times", "function_graph calls without times were laid end to end (record with funcgraph-abstime)",
    Severity::kNote};

}  // namespace traceconv::ftrace
