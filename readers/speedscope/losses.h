#pragma once

#include "converter/ir/losses.h"
#include "readers/common/json/tokens.h"

namespace traceconv::speedscope {

constexpr LossKind kCutShort{"speedscope.cut_short", "the file ends too early", Severity::kDamage};
constexpr LossKind kDamaged{"speedscope.damaged", "stopped at text that is not JSON", Severity::kDamage};
constexpr LossKind kNoWeight{"speedscope.no_weight", "skipped samples without a weight, or weights without a sample"};
constexpr LossKind kBadEvent{"speedscope.bad_event", "skipped events that lack a type, a frame or a time"};
constexpr LossKind kStrayClose{"speedscope.stray_close", "skipped events that close a frame which is not open"};
constexpr LossKind kEarlyEvent{"speedscope.early_event", "events that go back in time got the time of the one before"};
constexpr LossKind kUnknownFrame{"speedscope.unknown_frame", "frames that the file does not list became [unknown]"};
constexpr LossKind kRoundedWeight{"speedscope.rounded_weight", "rounded weights whose fractions were too fine"};
constexpr LossKind kScaledWeights{"speedscope.scaled_weights", "multiplied weights to keep their fractions",
                                  Severity::kNote};
constexpr LossKind kLaidOut{"speedscope.laid_out", "samples have no times, and were laid end to end beside the events",
                            Severity::kNote};
constexpr LossKind kSlicePlace{"speedscope.slice_place",
                               "slices have their frames' names, but not their files and lines", Severity::kNote};
constexpr LossKind kUnusedKey{"speedscope.unused_key", "skipped keys that the format does not have", Severity::kNote};

constexpr LossKind kRepaired{"speedscope.repaired", "read text that JSON does not allow", Severity::kNote};
constexpr LossKind kBadUnicode{"speedscope.bad_unicode", "replaced text that is not Unicode with U+FFFD"};
constexpr json::RepairLosses kRepairLosses{kRepaired, kRepaired, kRepaired, kBadUnicode,
                                           kRepaired, kRepaired, kRepaired};

}  // namespace traceconv::speedscope
