// NetTrace's wire constants, and the notes that traceconv adds to the files it writes.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace traceconv::nettrace_wire {

constexpr std::string_view kMagic = "Nettrace";
constexpr uint32_t kMajorVersion = 6;
constexpr uint32_t kMaxBlockSize = (1U << 24) - 1;

enum class BlockKind : uint8_t {
  kEnd,
  kTrace,
  kEvents,
  kMetadata,
  kSequencePoint,
  kStacks,
  kThreads,
  kRemoveThreads,
  kLabels,
};

constexpr uint16_t kEventBlockHeaderSize = 20;
constexpr uint16_t kCompressedHeaders = 1;
constexpr uint32_t kForgetThreads = 1;
constexpr uint32_t kForgetMetadata = 2;
constexpr uint32_t kUnknownCpu = UINT32_MAX;

// The first byte of a row says which items follow; the others repeat the previous row's.
constexpr uint8_t kRowMetadata = 1;
constexpr uint8_t kRowCapture = 2;
constexpr uint8_t kRowThread = 4;
constexpr uint8_t kRowStack = 8;
constexpr uint8_t kRowLabels = 16;           // Before version 6: an activity id.
constexpr uint8_t kRowRelatedActivity = 32;  // Before version 6 only.
constexpr uint8_t kRowSorted = 64;
constexpr uint8_t kRowPayloadSize = 128;

enum class TypeCode : uint8_t {
  kStruct = 1,
  kBool32 = 3,
  kUtf16Unit,
  kInt8,
  kUint8,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kFloat,
  kDouble,
  kDecimal,
  kFileTime,
  kGuid,
  kUtf16String,
  kArray,
  kVarInt,
  kVarUint,
  kFixedArray,
  kUtf8Unit,
  kRelativeArray,
  kAbsoluteArray,
  kBool8,
};

enum class OptionTag : uint8_t {
  kOpcode = 1,
  kKeywords = 3,
  kMessage,
  kDescription,
  kKeyValue,
  kProviderGuid,
  kLevel,
  kVersion,
};

enum class ThreadTag : uint8_t { kName = 1, kPid, kTid, kKeyValue };

enum class LabelTag : uint8_t {
  kActivity = 1,
  kRelatedActivity,
  kTraceId,
  kSpanId,
  kText,
  kInteger,
  kOpcode,
  kKeywords,
  kLevel,
  kVersion,
};
constexpr uint8_t kLastLabel = 0x80;

constexpr uint8_t kStartOpcode = 1;
constexpr uint8_t kStopOpcode = 2;

constexpr std::string_view kCpuCountKey = "HardwareThreadCount";
constexpr std::string_view kPageSizeKey = "SystemPageSize";

// The .NET runtime's events have no names in a file; with one, TraceEvent would not use its own decoders for them.
constexpr std::string_view kRuntimeProvider = "Microsoft-Windows-DotNETRuntime";  // Also starts the names of others.
constexpr std::string_view kRundownProvider = "Microsoft-Windows-DotNETRuntimeRundown";
constexpr std::string_view kSamplerProvider = "Microsoft-DotNETCore-SampleProfiler";

constexpr std::string_view kSystemProvider = "Universal.System";
constexpr std::string_view kSampleProvider = "Universal.Events";
constexpr std::string_view kCpuEvent = "cpu";
constexpr std::string_view kOffCpuEvent = "cswitch";

// Event ids of kRundownProvider, at the end of a session.
enum class RundownEvent : uint8_t { kMethod = 144, kComplete = 146, kInit = 148, kModule = 154 };

// The event ids of kSystemProvider.
enum class SystemEvent : uint8_t {
  kExistingProcess,
  kProcessCreate,
  kProcessExit,
  kMapping,
  kSymbol,
  kMappingMetadata,
};

// ---- traceconv's notes: key and value pairs that viewers ignore, and that let our reader restore the IR. ----

// Of the trace.
constexpr std::string_view kWriterKey = "Writer";
constexpr std::string_view kWriterName = "traceconv";
constexpr std::string_view kHostKey = "MachineName";
constexpr std::string_view kTimeShiftKey = "TimeShiftNs";  // Added to all times, so that each is above 0.
constexpr std::string_view kKnownCpusKey = "KnownCpuCount";
// Present if the file is in the runtime's form: it has no kSystemProvider event, and stacks hold only real code.
constexpr std::string_view kRuntimeFormKey = "RuntimeForm";
constexpr std::string_view kProfileKey = "ProfileDurationNs";  // Present for a profile; empty if unknown.
constexpr std::array<std::string_view, 4> kClockKeys = {"MonotonicOffsetNs", "MonotonicRawOffsetNs", "BoottimeOffsetNs",
                                                        "RealtimeOffsetNs"};

// Of a thread.
constexpr std::string_view kTrackKindKey = "kind";  // An entry of kTrackKinds; absent for a thread.
constexpr std::array<std::string_view, 5> kTrackKinds = {"thread", "process", "global", "lane", "counter"};
constexpr std::string_view kSourcePidKey = "pid";  // Present if it is not the written one; empty if there is none.
constexpr std::string_view kSourceTidKey = "tid";  // Likewise.
constexpr std::string_view kProcessNameKey = "process";  // In the runtime's form.
constexpr std::string_view kCommandLineKey = "command";  // Likewise.
constexpr std::string_view kIdleKey = "idle";
constexpr std::string_view kSeriesKey = "series";
constexpr std::string_view kCpuKey = "cpu";

// Of a thread or an event layout.
constexpr std::string_view kUnitKey = "unit";

// Of an event layout.
constexpr std::string_view kRoleKey = "role";  // An entry of kRoles.
constexpr std::string_view kProviderKey = "provider";
constexpr std::string_view kTypeNameKey = "type";
constexpr std::string_view kCategoryKey = "category";
constexpr std::string_view kMetricKey = "metric";
constexpr std::string_view kMetricKindKey = "measures";  // An entry of kMetricKinds.
constexpr std::array<std::string_view, 4> kMetricKinds = {"", "count", "duration", "bytes"};
constexpr std::string_view kIntervalKey = "interval_ns";
constexpr std::string_view kMeanWeightKey = "mean_weight";
constexpr std::string_view kOwnFieldsKey = "fields";  // How many the record type has. Those after them are args.
constexpr std::string_view kTraitsKey = "traits";     // A sum of the following.
constexpr uint32_t kEventFlagsTrait = 0xff;           // The IR's flags.
constexpr uint32_t kMainTrait = 1U << 8;
constexpr uint32_t kAggregateTrait = 1U << 9;
constexpr uint32_t kOffCpuTrait = 1U << 10;
constexpr uint32_t kNameFieldTrait = 1U << 11;  // The event's name is in a field, after the role's.

// What a layout's rows stand for. The comments list the fields with which the payload starts.
enum class Role : uint8_t {
  kSample,        // Value (varuint), Period (varint; 0 if unknown).
  kInstant,       // With a metric: Value (varint).
  kBegin,         //
  kEnd,           //
  kComplete,      // DurationNs (varint).
  kAsyncBegin,    // AsyncId (uint64).
  kAsyncEnd,      // Likewise.
  kAsyncInstant,  // Likewise.
  kFlowStart,     // FlowId (uint64).
  kFlowStep,      // Likewise.
  kFlowEnd,       // Likewise.
  kCounter,       // Value (varint or double).
  kSwitch,        // If the record type has no fields: NextTid (varint), PrevState (string).
  kWakeup,        // If the record type has no fields: WokenTid (varint), TargetCpu (varint).
  kOffCpu,        // Value (varuint).
  // These only repeat, for viewers, what other rows say.
  kCompleteEnd,  //
  kSelfTime,     // Value (varuint).
  kCpuCopy,      // As kSample.
  kFirstRun,     // Value (varuint), which is 0.
  kBookkeeping,  //
};

struct RoleNames {
  std::string_view note;
  std::string_view suffix;  // Of the event's name.
};
constexpr std::array<RoleNames, 20> kRoles = {{
    {"sample", ""},
    {"instant", ""},
    {"begin", "Start"},
    {"end", "Stop"},
    {"complete", "Start"},
    {"async_begin", "Start"},
    {"async_end", "Stop"},
    {"async_instant", ""},
    {"flow_start", "/FlowOut"},
    {"flow_step", "/FlowStep"},
    {"flow_end", "/FlowIn"},
    {"counter", ""},
    {"switch", ""},
    {"wakeup", ""},
    {"off_cpu", ""},
    {"complete_end", "Stop"},
    {"self_time", ""},
    {"cpu_copy", ""},
    {"first_run", ""},
    {"bookkeeping", ""},
}};
constexpr const RoleNames& names_of(Role role) { return kRoles[static_cast<size_t>(role)]; }

// The keys of the labels that carry attributes for which NetTrace has no tag.
constexpr std::string_view kNameLabel = "traceconv.name";
constexpr std::string_view kThreadTimeLabel = "traceconv.thread_time_ns";
constexpr std::string_view kThreadDurationLabel = "traceconv.thread_duration_ns";
constexpr std::string_view kFlowLabel = "traceconv.flow";
constexpr std::string_view kFlowEndLabel = "traceconv.flow_end";

// The last field of a record type that has an event id, if so named, holds the bytes that no layout describes.
constexpr std::string_view kUndeclaredField = "UndeclaredBytes";

// The field of a mapping event that says how real its addresses are.
enum class Addressing : uint8_t { kReal, kInvented, kInventedWithoutModule };

// TraceEvent takes a process name for a path, so U+2215 stands in for the slash.
constexpr std::string_view kSlashStandIn = "\xe2\x88\x95";

}  // namespace traceconv::nettrace_wire
