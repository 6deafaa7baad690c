#pragma once

#include "converter/ir/losses.h"

namespace traceconv::perfetto {

constexpr LossKind kCutShort{"perfetto.cut_short", "skipped an incomplete last packet", Severity::kDamage};
constexpr LossKind kHole{"perfetto.hole", "skipped bytes that are not packets; times that follow may be too early",
                         Severity::kDamage};
constexpr LossKind kBadPacket{"perfetto.bad_packet", "skipped packets that cannot be decoded", Severity::kDamage};
constexpr LossKind kRecorderLost{"perfetto.recorder_lost", "the recorder lost data"};
constexpr LossKind kNoState{"perfetto.no_state", "skipped packets that depend on packets which the recorder lost"};
constexpr LossKind kNoClock{"perfetto.no_clock", "skipped events without a time on the trace's clock"};
constexpr LossKind kMissingDefinition{"perfetto.missing_definition", "references to things that are never defined"};
constexpr LossKind kUnknownPayload{"perfetto.unknown_payload", "skipped data of kinds that are not decoded"};
constexpr LossKind kUnknownEvent{"perfetto.unknown_event", "skipped events of kinds that are not decoded"};
constexpr LossKind kUnknownField{"perfetto.unknown_field", "skipped fields that are not decoded"};
constexpr LossKind kSampleSkipped{"perfetto.sample_skipped", "samples for which the recorder took no stack"};
constexpr LossKind kUnwindError{"perfetto.unwind_error", "stacks that the recorder could not unwind to the root"};
constexpr LossKind kBookkeeping{"perfetto.bookkeeping", "skipped packets about the recording itself", Severity::kNote};

}  // namespace traceconv::perfetto
