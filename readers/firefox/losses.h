#pragma once

#include "converter/ir/losses.h"
#include "readers/common/json/text_stream.h"

namespace traceconv::firefox {

constexpr LossKind kCutShort{"firefox.cut_short", "the file ends too early, so its last events may lack names",
                             Severity::kDamage};
constexpr LossKind kDamaged{"firefox.damaged", "skipped what follows text that is not JSON", Severity::kDamage};
constexpr LossKind kUnevenTable{"firefox.uneven_table", "skipped rows that a table's columns or length leave out"};
constexpr LossKind kBadTime{"firefox.bad_time", "skipped rows whose time or value is missing, or too large"};
constexpr LossKind kBadIndex{"firefox.bad_index", "rows refer to a stack, frame or string that is missing"};
constexpr LossKind kEndWithoutStart{"firefox.end_without_start", "markers that only end became instants",
                                    Severity::kNote};
constexpr LossKind kTooManyStarts{"firefox.too_many_starts", "markers may not find their ends, as too many were open"};
constexpr LossKind kViewerDetails{"firefox.viewer_details", "skipped details that only the Firefox Profiler shows",
                                  Severity::kNote};
constexpr LossKind kMissingBinary{"firefox.missing_binary", "found no names for a library", Severity::kNote};

constexpr LossKind kLooseJson{"firefox.loose_json", "read text that JSON does not allow", Severity::kNote};
constexpr LossKind kBadUnicode{"firefox.bad_unicode", "replaced text that is not Unicode with U+FFFD"};
constexpr LossKind kTooDeep{"firefox.too_deep", "replaced values that nest too deeply with null"};
constexpr json::RepairLosses kRepairLosses{kLooseJson, kLooseJson, kLooseJson, kBadUnicode,
                                           kLooseJson, kTooDeep,   kLooseJson};

inline void add_fault(Losses& losses, std::string_view file, const json::TextFault& fault) {
  losses.add(fault.kind == json::TextFault::kCutShort ? kCutShort : kDamaged, {file, fault.position.offset}, 1,
             fault.position.describe(fault.cause));
}

}  // namespace traceconv::firefox
