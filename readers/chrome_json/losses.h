#pragma once

#include "converter/ir/losses.h"
#include "readers/common/json/tokens.h"

namespace traceconv::chrome_json {

constexpr LossKind kCutShort{"chrome_json.cut_short", "the file ends inside an event or a value", Severity::kDamage};
constexpr LossKind kDamaged{"chrome_json.damaged", "skipped text that is not JSON", Severity::kDamage};
constexpr LossKind kUnclosed{"chrome_json.unclosed", "the file's object is not closed, so keys may be missing",
                             Severity::kNote};

constexpr LossKind kNoPhase{"chrome_json.no_phase", "skipped objects without a phase (ph)"};
constexpr LossKind kBadTime{"chrome_json.bad_time",
                            "skipped events whose time (ts) is missing, no number or too large"};
constexpr LossKind kNoDuration{"chrome_json.no_duration",
                               "complete events (X) without a usable duration were read as unfinished",
                               Severity::kNote};
constexpr LossKind kUnknownFrame{"chrome_json.unknown_frame",
                                 "stacks refer to a frame that is missing, or to themselves"};
constexpr LossKind kBadProfile{"chrome_json.bad_profile", "skipped V8 samples that have no time"};
constexpr LossKind kKeyTooLarge{"chrome_json.key_too_large", "dropped keys of the file that are too large to keep"};
constexpr LossKind kTooManyValues{"chrome_json.too_many_values",
                                  "dropped the args of events that have over 8 million values"};
constexpr LossKind kTooMuchMetadata{"chrome_json.too_much_metadata", "dropped metadata events beyond 8 MiB of them"};
constexpr LossKind kUnknownSystemEvent{"chrome_json.unknown_system_event",
                                       "skipped unknown entries of systemTraceEvents"};

// These count the events, or keys of the file, that needed the repair.
constexpr LossKind kBareNonFinite{"chrome_json.non_finite", "kept NaN or infinity, which JSON does not allow",
                                  Severity::kNote};
constexpr LossKind kLoneBackslash{"chrome_json.lone_backslash", "kept backslashes that start no escape",
                                  Severity::kNote};
constexpr LossKind kRawControl{"chrome_json.raw_control", "kept unescaped control characters", Severity::kNote};
constexpr LossKind kBareQuote{"chrome_json.bare_quote", "kept unescaped quotes in strings", Severity::kNote};
constexpr LossKind kDecimalComma{"chrome_json.decimal_comma", "read commas in numbers as decimal points",
                                 Severity::kNote};
constexpr LossKind kBadUnicode{"chrome_json.bad_unicode", "replaced text that is not Unicode with U+FFFD"};
constexpr LossKind kTooDeep{"chrome_json.too_deep", "replaced values that nest too deeply with null"};
constexpr json::RepairLosses kRepairLosses{kBareNonFinite, kLoneBackslash, kRawControl, kBadUnicode,
                                           kDecimalComma,  kTooDeep,       kBareQuote};

}  // namespace traceconv::chrome_json
