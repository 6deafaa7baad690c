// The numbers of the perf_event ABI and of the perf.data container. They are spelled out here because the build
// machine's kernel headers may be older than a recording.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "converter/base/bytes.h"

namespace traceconv::perf {

enum class Record : uint32_t {
  // Written by the kernel.
  kMmap = 1,
  kLost = 2,
  kComm = 3,
  kExit = 4,
  kThrottle = 5,
  kUnthrottle = 6,
  kFork = 7,
  kRead = 8,
  kSample = 9,
  kMmap2 = 10,
  kAux = 11,
  kItraceStart = 12,
  kLostSamples = 13,
  kSwitch = 14,
  kSwitchCpuWide = 15,
  kNamespaces = 16,
  kKsymbol = 17,
  kBpfEvent = 18,
  kCgroup = 19,
  kTextPoke = 20,
  kAuxHardwareId = 21,
  kDeferredCallchain = 22,
  // Written by perf.
  kAttr = 64,
  kEventType = 65,
  kTracingData = 66,
  kBuildId = 67,
  kFinishedRound = 68,
  kIdIndex = 69,
  kAuxtraceInfo = 70,
  kAuxtrace = 71,
  kAuxtraceError = 72,
  kThreadMap = 73,
  kCpuMap = 74,
  kStatConfig = 75,
  kStat = 76,
  kStatRound = 77,
  kEventUpdate = 78,
  kTimeConversion = 79,
  kFeature = 80,
  kCompressed = 81,
  kFinishedInit = 82,
  kCompressed2 = 83,
  kBpfMetadata = 84,
  // Written by simpleperf.
  kSimpleperfKallsyms = 32769,
  kSimpleperfSplit = 32772,
  kSimpleperfSplitEnd = 32773,
  kSimpleperfEventIds = 32774,
  kSimpleperfCallchain = 32775,
  kSimpleperfUnwindResult = 32776,
  kSimpleperfTracingData = 32777,
  kSimpleperfDebug = 32778,
};

struct RecordHeader {
  static constexpr size_t kSize = 8;

  Record type;
  uint16_t misc;
  uint16_t size;

  static RecordHeader at(const char* bytes, ByteOrder order) {
    return {load<Record>(bytes, order), load<uint16_t>(bytes + 4, order), load<uint16_t>(bytes + 6, order)};
  }
  // Whether this could be a record at all, of today's kinds or of future ones.
  bool plausible() const {
    const auto number = static_cast<uint32_t>(type);
    return size >= kSize && (number - 1 < 255 || number - 32769 < 255);
  }
};

// The low bits of RecordHeader::misc.
enum class CpuMode : uint8_t { kUnknown, kKernel, kUser, kHypervisor, kGuestKernel, kGuestUser };
inline CpuMode cpu_mode_of(uint16_t misc) { return (misc & 7) <= 5 ? CpuMode(misc & 7) : CpuMode::kUnknown; }

// The high bits, whose meaning depends on the record.
constexpr uint16_t kMiscMapTimeout = 0x1000;
constexpr uint16_t kMiscDataMap = 0x2000;
constexpr uint16_t kMiscExec = 0x2000;
constexpr uint16_t kMiscMadeUpFork = 0x2000;
constexpr uint16_t kMiscSwitchOut = 0x2000;
constexpr uint16_t kMiscPreempted = 0x4000;
constexpr uint16_t kMiscMapHasBuildId = 0x4000;
constexpr uint16_t kMiscBuildIdHasSize = 0x8000;

// Bits of Attr::sample_type.
constexpr uint64_t kSampleIp = 1 << 0;
constexpr uint64_t kSampleTid = 1 << 1;
constexpr uint64_t kSampleTime = 1 << 2;
constexpr uint64_t kSampleAddress = 1 << 3;
constexpr uint64_t kSampleRead = 1 << 4;
constexpr uint64_t kSampleCallchain = 1 << 5;
constexpr uint64_t kSampleId = 1 << 6;
constexpr uint64_t kSampleCpu = 1 << 7;
constexpr uint64_t kSamplePeriod = 1 << 8;
constexpr uint64_t kSampleStreamId = 1 << 9;
constexpr uint64_t kSampleRaw = 1 << 10;
constexpr uint64_t kSampleBranches = 1 << 11;
constexpr uint64_t kSampleUserRegisters = 1 << 12;
constexpr uint64_t kSampleUserStack = 1 << 13;
constexpr uint64_t kSampleWeight = 1 << 14;
constexpr uint64_t kSampleDataSource = 1 << 15;
constexpr uint64_t kSampleIdentifier = 1 << 16;
constexpr uint64_t kSampleTransaction = 1 << 17;
constexpr uint64_t kSampleInterruptRegisters = 1 << 18;
constexpr uint64_t kSamplePhysicalAddress = 1 << 19;
constexpr uint64_t kSampleAux = 1 << 20;
constexpr uint64_t kSampleCgroup = 1 << 21;
constexpr uint64_t kSampleDataPageSize = 1 << 22;
constexpr uint64_t kSampleCodePageSize = 1 << 23;
constexpr uint64_t kSampleWeightParts = 1 << 24;

// Bits of Attr::read_format.
constexpr uint64_t kReadTimeEnabled = 1 << 0;
constexpr uint64_t kReadTimeRunning = 1 << 1;
constexpr uint64_t kReadId = 1 << 2;
constexpr uint64_t kReadGroup = 1 << 3;
constexpr uint64_t kReadLost = 1 << 4;

// Bits of Attr::branch_sample_type.
constexpr uint64_t kBranchCallStack = 1 << 11;
constexpr uint64_t kBranchHardwareIndex = 1 << 17;
constexpr uint64_t kBranchCounters = 1 << 19;

// Bits of Attr::flags.
constexpr uint64_t kAttrInherit = 1 << 1;
constexpr uint64_t kAttrExcludeUser = 1 << 4;
constexpr uint64_t kAttrExcludeKernel = 1 << 5;
constexpr uint64_t kAttrFrequency = 1 << 10;
constexpr uint64_t kAttrPrecise = 3 << 15;
constexpr uint64_t kAttrSampleIdAll = 1 << 18;
constexpr uint64_t kAttrUseClockId = 1 << 25;

enum class Pmu : uint32_t { kHardware, kSoftware, kTracepoint, kCache, kRaw, kBreakpoint };

// Values of Attr::config.
constexpr uint64_t kHardwareCycles = 0;
constexpr uint64_t kSoftwareCpuClock = 0;
constexpr uint64_t kSoftwareTaskClock = 1;
constexpr uint64_t kSoftwareContextSwitches = 3;
constexpr uint64_t kSoftwareDummy = 9;
constexpr uint64_t kSoftwareBpfOutput = 10;

// Entries of a callchain that are not addresses.
constexpr uint64_t kFirstMarker = -uint64_t{4095};
constexpr uint64_t kMarkerHypervisor = -uint64_t{32};
constexpr uint64_t kMarkerKernel = -uint64_t{128};
constexpr uint64_t kMarkerUser = -uint64_t{512};
constexpr uint64_t kMarkerDeferred = -uint64_t{640};
constexpr uint64_t kMarkerGuest = -uint64_t{2048};
constexpr uint64_t kMarkerGuestKernel = -uint64_t{2176};
constexpr uint64_t kMarkerGuestUser = -uint64_t{2560};

enum class Feature : uint32_t {
  kTracingData = 1,
  kBuildIds = 2,
  kHostname = 3,
  kKernelRelease = 4,
  kPerfVersion = 5,
  kArchitecture = 6,
  kCpuCount = 7,
  kCpuDescription = 8,
  kCommandLine = 11,
  kEventDescriptions = 12,
  kDirectory = 24,
  kClockData = 29,
  kSimpleperfFiles = 128,
  kSimpleperfInfo = 129,
  kSimpleperfFiles2 = 132,
};

// The pid of the kernel's mappings, and the pid or tid of a task that has lost it while exiting.
constexpr int32_t kNoId = -1;

}  // namespace traceconv::perf
