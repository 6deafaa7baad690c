#pragma once

#include "converter/ir/losses.h"
#include "readers/common/json/tokens.h"

namespace traceconv::v8 {

constexpr LossKind kCutShort{"v8.cut_short", "the file ends too early", Severity::kDamage};
constexpr LossKind kDamaged{"v8.damaged", "stopped at text that is not JSON", Severity::kDamage};
constexpr LossKind kNoTime{"v8.no_time", "skipped samples that have no time"};
constexpr LossKind kNoSample{"v8.no_sample", "skipped times that have no sample"};
constexpr LossKind kBadNode{"v8.bad_node", "skipped nodes without an id, or with that of another"};
constexpr LossKind kUnknownFrame{"v8.unknown_frame", "stacks refer to a node that is missing, or to themselves"};
constexpr LossKind kIdle{"v8.idle", "left out the samples in which the program was idle", Severity::kNote};
constexpr LossKind kEarlySample{"v8.early_sample", "samples that go back in time got the time of the one before",
                                Severity::kNote};
constexpr LossKind kOnlyCounts{"v8.only_counts", "the profile has no times, so its samples are counted",
                               Severity::kNote};
constexpr LossKind kUnusedKey{"v8.unused_key", "skipped keys that add nothing to a function's total", Severity::kNote};

constexpr LossKind kRepaired{"v8.repaired", "read text that JSON does not allow", Severity::kNote};
constexpr LossKind kBadUnicode{"v8.bad_unicode", "replaced text that is not Unicode with U+FFFD"};
constexpr json::RepairLosses kRepairLosses{kRepaired, kRepaired, kRepaired, kBadUnicode,
                                           kRepaired, kRepaired, kRepaired};

}  // namespace traceconv::v8
