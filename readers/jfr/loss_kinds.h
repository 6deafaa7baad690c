#pragma once

#include "converter/ir/losses.h"

namespace traceconv::jfr {

constexpr LossKind kCutShort{"jfr.cut_short", "the recording is cut short, so its last stacks and names may be missing",
                             Severity::kDamage};
constexpr LossKind kBadChunk{"jfr.bad_chunk", "skipped chunks without a usable header or metadata", Severity::kDamage};
constexpr LossKind kBadRecord{"jfr.bad_record", "skipped damaged records", Severity::kDamage};
constexpr LossKind kBadPool{"jfr.bad_pool", "skipped the rest of damaged tables of stacks and names",
                            Severity::kDamage};
constexpr LossKind kTruncatedStack{
    "jfr.truncated_stack",
    "the recorder cut the roots off deep stacks; record with -XX:FlightRecorderOptions:stackdepth=1024"};
constexpr LossKind kLostBytes{"jfr.recorder_lost_bytes",
                              "the recorder's buffers were full, and it lost bytes of events"};
constexpr LossKind kLostSamples{"jfr.recorder_lost", "the recorder lost CPU-time samples"};
constexpr LossKind kSharedTrack{"jfr.shared_track",
                                "events of virtual threads after the first 10,000 share one thread"};
constexpr LossKind kNoPeriod{
    "jfr.no_period", "the recording does not state its sampling period, so samples are counted", Severity::kNote};
constexpr LossKind kJvmDetails{"jfr.jvm_details", "skipped details of frames and samples", Severity::kNote};

}  // namespace traceconv::jfr
