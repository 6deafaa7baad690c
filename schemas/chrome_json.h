// What the Chrome JSON reader keeps as kProperty attributes, and the writer puts back.
#pragma once

#include <string_view>

namespace traceconv::chrome_json_schema {

// A key of an event, or of the file, that the IR has no place for is kept under its own name behind this prefix.
constexpr std::string_view kPrefix = "json.";

constexpr std::string_view kPhase = "json.ph";  // Of an instant row that is not an `i` event.
constexpr std::string_view kPid = "json.pid";   // Of a row whose track has no process.
constexpr std::string_view kTid = "json.tid";   // Of a row whose track has no thread.
constexpr std::string_view kId = "json.id";
constexpr std::string_view kId2 = "json.id2";
constexpr std::string_view kBindId = "json.bind_id";
// The id of an S, T, p or F event. Those also match by name, so the b, n and e that they become need another id.
constexpr std::string_view kLegacyId = "json.legacy_id";

// Of the trace: an array of its metadata events, and the number of its rows that are not Event::kDerived.
constexpr std::string_view kMetadataEvents = "json/metadata";
constexpr std::string_view kRowCount = "json/rows";

// A key of our own files. It says that the samples in their V8 profile events are there as slices too.
constexpr std::string_view kHasSampleSlices = "json.hasSampleSlices";

// A key of our own files, before their events: the nanoseconds to add to each `ts` for the source's time.
constexpr std::string_view kTimeBaseKey = "tsOffsetNanoseconds";

// Keys of the file that give the wall-clock time of `ts` 0.
constexpr std::string_view kClangStartUs = "json.beginningOfTime";
constexpr std::string_view kPyTorchStartNs = "json.baseTimeNanoseconds";

}  // namespace traceconv::chrome_json_schema
