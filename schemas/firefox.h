// Names in the Firefox Profiler's format that our reader and writer share.
#pragma once

namespace traceconv::firefox_schema {

constexpr const char* kMonotonicStart = "startTimeAsClockMonotonicNanosecondsSinceBoot";

// The rest is our own, for what the format has no place for. The viewer ignores it.
constexpr const char* kOwnKey = "traceconv";
constexpr const char* kOwnMarkerType = "traceconv.";  // And the number of its schema.
constexpr const char* kNoProcess = "global";          // As a pid.

// In kOwnKey of `meta`.
constexpr const char* kStartNs = "startNs";  // The trace's own time at the file's time 0, as text.
constexpr const char* kIsProfile = "isProfile";

// As kOwnKey of a category: its markers are no slices of their thread, or only add up others.
constexpr const char* kAsync = "async";
constexpr const char* kSummary = "summary";

// In kOwnKey of a thread: what its samples are.
constexpr const char* kEvent = "event";
constexpr const char* kMetric = "metric";
constexpr const char* kUnit = "unit";
constexpr const char* kPeriod = "period";  // What a weight of 1 stands for, in that unit.
constexpr const char* kIsMain = "isMain";
constexpr const char* kIsOffCpu = "isOffCpu";
constexpr const char* kIsAggregate = "isAggregate";
constexpr const char* kRepeatsMarkers = "repeatsMarkers";  // They only bring the markers into the call tree.

}  // namespace traceconv::firefox_schema
