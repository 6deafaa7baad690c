// What the Perfetto reader leaves in the IR, so that the writer can fill the same tables of the viewer.
#pragma once

#include <string_view>

namespace traceconv::perfetto_property {

// A property whose key is this and the key of the next arg says that the arg was a typed field, and no debug
// annotation.
constexpr std::string_view kTypedPrefix = "perfetto.";

// Where a task was posted, under the keys that Chrome's own JSON has. The first is marked as typed.
constexpr std::string_view kTaskFile = "src_file";
constexpr std::string_view kTaskFunction = "src_func";
constexpr std::string_view kTaskLine = "src_line";

// An entry of Android's log is an instant of this type. Its name is the tag.
constexpr const char* kLogEvent = "android_log";
constexpr std::string_view kLogMessage = "message";
constexpr std::string_view kLogPriority = "priority";
constexpr std::string_view kLogBuffer = "buffer";

// Args of processes. A log entry has the first too.
constexpr std::string_view kUid = "uid";
constexpr std::string_view kPackage = "package";
constexpr std::string_view kPackageUid = "package_uid";
constexpr std::string_view kVersionCode = "version_code";
constexpr std::string_view kDebuggable = "debuggable";
constexpr std::string_view kProfileable = "profileable";

}  // namespace traceconv::perfetto_property
