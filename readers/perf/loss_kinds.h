// What the perf reader can report. docs/formats/perf.md explains each.
#pragma once

#include "converter/ir/losses.h"

namespace traceconv::perf {

constexpr LossKind kUnfinished{"perf.unfinished", "the recorder was killed, so event names and build ids are missing",
                               Severity::kDamage};
constexpr LossKind kCutShort{"perf.cut_short", "the recording is cut short", Severity::kDamage};
constexpr LossKind kHole{"perf.hole", "skipped stretches of bytes that are not records", Severity::kDamage};
constexpr LossKind kBadRecord{"perf.bad_record", "skipped damaged records", Severity::kDamage};
constexpr LossKind kBadFeature{"perf.bad_feature", "skipped damaged sections of metadata", Severity::kDamage};
constexpr LossKind kBadCompression{"perf.bad_compression", "compressed records are damaged; later ones were skipped",
                                   Severity::kDamage};

constexpr LossKind kRecorderLost{"perf.recorder_lost", "the recorder lost records"};
constexpr LossKind kHardwareLost{"perf.samples_lost", "the kernel or the hardware dropped samples"};
constexpr LossKind kThrottled{"perf.throttled", "the kernel paused sampling because the rate was too high"};
constexpr LossKind kThinned{"perf.thinned_tracepoint", "-F or -c made the recorder skip tracepoints"};
constexpr LossKind kMapsTimedOut{"perf.maps_timed_out", "the recorder gave up listing the mappings of processes"};
constexpr LossKind kUnknownRecord{"perf.unknown_record", "skipped records of unknown type"};
constexpr LossKind kCounterRecord{"perf.counter_record", "skipped counter totals that belong to no sample"};
constexpr LossKind kAuxTrace{"perf.aux_trace", "did not decode blocks of hardware trace (Intel PT, ETM or SPE)"};
constexpr LossKind kBranchHistory{"perf.branch_history", "did not keep the branch history of samples"};
constexpr LossKind kRegisters{"perf.registers", "did not keep the register values of samples"};
constexpr LossKind kNoFormat{"perf.no_tracepoint_format",
                             "kept tracepoints as raw bytes, because the recording lacks their format"};
constexpr LossKind kBadPayload{"perf.bad_payload",
                               "kept tracepoints as raw bytes, because they do not fit their format"};
constexpr LossKind kBadText{"perf.bad_text", "replaced bytes that are not UTF-8 in the text of tracepoints"};
constexpr LossKind kBadTime{"perf.bad_time", "moved events with an impossible time to the end of the trace"};
constexpr LossKind kDeferredMissing{"perf.deferred_stack_missing",
                                    "samples lack their user frames, which were deferred and never came"};
constexpr LossKind kUnwindStopped{"perf.unwind_stopped", "unwinding stopped before the root of stacks"};
constexpr LossKind kJitdumpClock{
    "perf.jitdump_clock", "left JIT functions at reused addresses unnamed; record with -k mono to tell them apart"};

constexpr LossKind kStrayText{"perf.stray_text", "skipped text that the recorder printed into its output",
                              Severity::kNote};
constexpr LossKind kNoTimes{"perf.no_times", "samples were recorded without times", Severity::kNote};
constexpr LossKind kNoPeriod{"perf.no_period", "samples were recorded by frequency without a period, so have no weight",
                             Severity::kNote};
constexpr LossKind kNoSwitchIns{
    "perf.no_switch_ins", "the recording shows threads leaving the CPU but not returning; add --switch-events or -a",
    Severity::kNote};

}  // namespace traceconv::perf
