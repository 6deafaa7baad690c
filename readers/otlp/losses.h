#pragma once

#include "converter/ir/losses.h"
#include "readers/common/json/tokens.h"

namespace traceconv::otlp {

constexpr LossKind kCutShort{"otlp.cut_short", "the file ends inside a request", Severity::kDamage};
constexpr LossKind kDamaged{"otlp.damaged", "skipped the rest of damaged requests", Severity::kDamage};
constexpr LossKind kBadRecord{"otlp.bad_record", "skipped damaged spans, samples, resources or table entries",
                              Severity::kDamage};
constexpr LossKind kTooLarge{"otlp.too_large", "skipped records above 8 MiB, or packed frames above 32 MiB"};
constexpr LossKind kLargeScope{"otlp.large_scope", "left out the names and attributes of scopes above 4 KiB"};
constexpr LossKind kOtherSignal{"otlp.other_signal", "skipped metrics and logs"};
constexpr LossKind kUnknownField{"otlp.unknown_field", "skipped fields that traceconv does not know"};
constexpr LossKind kDetail{"otlp.detail", "left out details that no output has a place for", Severity::kNote};
constexpr LossKind kRecorderDropped{"otlp.recorder_dropped",
                                    "the SDK dropped attributes, events or links; raise its span limits"};
constexpr LossKind kBadUnicode{"otlp.bad_unicode", "replaced text that is not Unicode with U+FFFD"};
constexpr LossKind kTooDeep{"otlp.too_deep", "replaced values that nest too deeply with null"};
constexpr LossKind kLooseJson{"otlp.loose_json", "kept text that JSON does not allow", Severity::kNote};
constexpr json::RepairLosses kRepairLosses{kLooseJson, kLooseJson, kLooseJson, kBadUnicode,
                                           kLooseJson, kTooDeep,   kLooseJson};

constexpr LossKind kNoTime{"otlp.no_time", "skipped spans that have no usable time"};
constexpr LossKind kNoDuration{"otlp.no_duration",
                               "spans lack a start or an end, or end before they start, so they have no length"};
constexpr LossKind kNoParent{"otlp.no_parent", "spans are shown as roots, because their parent is not in the file",
                             Severity::kNote};
constexpr LossKind kHugeTrace{"otlp.huge_trace",
                              "traces were too large to hold at once, so spans far from their parent may be roots",
                              Severity::kNote};
constexpr LossKind kManyArrows{"otlp.many_arrows", "left out arrows beyond 256 at one span; the ids remain as args",
                               Severity::kNote};
constexpr LossKind kLongAncestry{"otlp.long_ancestry",
                                 "stacks of spans that begin outside their parent lack their outermost names"};

constexpr LossKind kNoDictionary{"otlp.no_dictionary", "skipped samples whose request ends before its tables",
                                 Severity::kDamage};
constexpr LossKind kMissingEntry{"otlp.missing_entry", "references to table entries that the request lacks",
                                 Severity::kDamage};
constexpr LossKind kGuessedLayout{"otlp.guessed_layout",
                                  "profiles fit the layouts of both OTLP 1.9 and 1.10, and were read as 1.10",
                                  Severity::kNote};

}  // namespace traceconv::otlp
