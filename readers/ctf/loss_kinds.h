#pragma once

#include "converter/ir/losses.h"

namespace traceconv::ctf {

constexpr LossKind kCutShort{"ctf.cut_short", "skipped the end of streams that are cut short", Severity::kDamage};
constexpr LossKind kDamagedPacket{"ctf.damaged_packet", "skipped the rest of damaged packets", Severity::kDamage};
constexpr LossKind kUnknownEvent{"ctf.unknown_event",
                                 "skipped the rest of packets after an event that the metadata does not declare",
                                 Severity::kDamage};
constexpr LossKind kBadMetadata{"ctf.bad_metadata", "skipped traces whose metadata cannot be read", Severity::kDamage};

constexpr LossKind kRecorderLost{"ctf.recorder_lost", "the recorder discarded events"};
constexpr LossKind kPacketsLost{"ctf.packets_lost", "packets are missing from their streams"};

constexpr LossKind kNotAStream{"ctf.not_a_stream", "passed over files that are no streams", Severity::kNote};
constexpr LossKind kNoTimes{"ctf.no_times", "put the events of streams without a clock at time 0", Severity::kNote};
constexpr LossKind kExitMissing{"ctf.exit_missing", "ended calls early, as their exits may have been discarded",
                                Severity::kNote};
constexpr LossKind kEntryMissing{"ctf.entry_missing", "kept exits whose entries are missing as instants",
                                 Severity::kNote};
constexpr LossKind kCallWithoutThread{
    "ctf.call_without_thread", "kept entries and exits of functions as instants; record the context vtid to pair them",
    Severity::kNote};

}  // namespace traceconv::ctf
