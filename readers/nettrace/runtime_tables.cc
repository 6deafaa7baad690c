#include <span>

#include "readers/nettrace/runtime_events.h"

namespace traceconv::nettrace {
namespace {

constexpr std::string_view kInstanceOnly = "ClrInstanceID:2";
constexpr std::string_view kMethodFields =
    "MethodID:x ModuleID:x MethodStartAddress:x MethodSize:4 MethodToken:4 MethodFlags:4 ClrInstanceID:2 ReJITID:8";
constexpr std::string_view kVerboseMethodFields =
    "MethodID:x ModuleID:x MethodStartAddress:x MethodSize:4 MethodToken:4 MethodFlags:4 MethodNamespace:s "
    "MethodName:s MethodSignature:s ClrInstanceID:2 ReJITID:8";
constexpr std::string_view kModuleFields =
    "ModuleID:x AssemblyID:x ModuleFlags:4 Reserved:4 ModuleILPath:s ModuleNativePath:s ClrInstanceID:2 "
    "ManagedPdbSignature:g ManagedPdbAge:4 ManagedPdbBuildPath:s NativePdbSignature:g NativePdbAge:4 "
    "NativePdbBuildPath:s";
constexpr std::string_view kDomainModuleFields =
    "ModuleID:x AssemblyID:x AppDomainID:x ModuleFlags:4 Reserved:4 ModuleILPath:s ModuleNativePath:s ClrInstanceID:2";
constexpr std::string_view kAssemblyFields =
    "AssemblyID:x AppDomainID:x BindingID:x AssemblyFlags:4 FullyQualifiedAssemblyName:s ClrInstanceID:2";
constexpr std::string_view kDomainFields =
    "AppDomainID:x AppDomainFlags:4 AppDomainName:s AppDomainIndex:4 ClrInstanceID:2";
constexpr std::string_view kWorkerFields = "ActiveWorkerThreadCount:4 RetiredWorkerThreadCount:4 ClrInstanceID:2";
constexpr std::string_view kHandlerFields = "EntryEIP:x MethodID:x MethodName:s ClrInstanceID:2";
constexpr std::string_view kThreadFields =
    "ManagedThreadID:x AppDomainID:x Flags:4 ManagedThreadIndex:4 OSThreadID:4 ClrInstanceID:2";
constexpr std::string_view kRuntimeFields =
    "ClrInstanceID:2 Sku:2 BclMajorVersion:2 BclMinorVersion:2 BclBuildNumber:2 BclQfeNumber:2 VMMajorVersion:2 "
    "VMMinorVersion:2 VMBuildNumber:2 VMQfeNumber:2 StartupFlags:4 StartupMode:1 CommandLine:s ComObjectGuid:g "
    "RuntimeDllPath:s";
constexpr std::string_view kMapFields = "MethodID:x ReJITID:8 MethodExtent:1 CountOfMapEntries:2";
constexpr std::string_view kBulkFields = "Index:4 Count:4 ClrInstanceID:2";
constexpr std::string_view kCheckpointFields = "ClrInstanceID:2 CheckpointName:s CheckpointTimestamp:8";
constexpr std::string_view kSampledObjectFields =
    "Address:p TypeID:p ObjectCountForTypeSample:4 TotalSizeForTypeSample:8 ClrInstanceID:2";
constexpr std::string_view kInliningFields =
    "MethodBeingCompiledNamespace:s MethodBeingCompiledName:s MethodBeingCompiledNameSignature:s InlinerNamespace:s "
    "InlinerName:s InlinerNameSignature:s InlineeNamespace:s InlineeName:s InlineeNameSignature:s";
constexpr std::string_view kBindFields =
    "ClrInstanceID:2 AssemblyName:s AssemblyPath:s RequestingAssembly:s AssemblyLoadContext:s "
    "RequestingAssemblyLoadContext:s Success:b ResultAssemblyName:s ResultAssemblyPath:s Cached:b";

constexpr RuntimeEvent kRuntimeEvents[] = {
    {1, "GC/Start", "Count:4 Depth:4 Reason:4 Type:4 ClrInstanceID:2 ClientSequenceNumber:8", Meaning::kGcBegin, "GC"},
    {2, "GC/Stop", "Count:4 Depth:4 ClrInstanceID:2", Meaning::kGcEnd, "GC"},
    {3, "GC/RestartEEStop", kInstanceOnly, Meaning::kEnd, "Suspension"},
    {4, "GC/HeapStats",
     "GenerationSize0:8 TotalPromotedSize0:8 GenerationSize1:8 TotalPromotedSize1:8 GenerationSize2:8 "
     "TotalPromotedSize2:8 GenerationSize3:8 TotalPromotedSize3:8 FinalizationPromotedSize:8 "
     "FinalizationPromotedCount:8 PinnedObjectCount:4 SinkBlockCount:4 GCHandleCount:4 ClrInstanceID:2 "
     "GenerationSize4:8 TotalPromotedSize4:8"},
    {5, "GC/CreateSegment", "Address:x Size:8 Type:4 ClrInstanceID:2"},
    {6, "GC/FreeSegment", "Address:x ClrInstanceID:2"},
    {7, "GC/RestartEEStart", kInstanceOnly},
    {8, "GC/SuspendEEStop", kInstanceOnly},
    {9, "GC/SuspendEEStart", "Reason:4 Count:4 ClrInstanceID:2", Meaning::kBegin, "Suspension"},
    {10, "GC/AllocationTick",
     "AllocationAmount:4 AllocationKind:4 ClrInstanceID:2 AllocationAmount64:8 TypeID:p TypeName:s HeapIndex:4 "
     "Address:p ObjectSize:8",
     Meaning::kAllocationTick},
    {11, "GC/CreateConcurrentThread", kInstanceOnly},
    {12, "GC/TerminateConcurrentThread", kInstanceOnly},
    {13, "GC/FinalizersStop", "Count:4 ClrInstanceID:2", Meaning::kEnd, "Finalizers"},
    {14, "GC/FinalizersStart", kInstanceOnly, Meaning::kBegin, "Finalizers"},
    {15, "Type/BulkType", "Count:4 ClrInstanceID:2"},
    {16, "GC/BulkRootEdge", kBulkFields},
    {17, "GC/BulkRootConditionalWeakTableElementEdge", kBulkFields},
    {18, "GC/BulkNode", kBulkFields},
    {19, "GC/BulkEdge", kBulkFields},
    {20, "GC/SampledObjectAllocation", kSampledObjectFields},
    {21, "GC/BulkSurvivingObjectRanges", kBulkFields},
    {22, "GC/BulkMovedObjectRanges", kBulkFields},
    {23, "GC/GenerationRange", "Generation:1 RangeStart:p RangeUsedLength:8 RangeReservedLength:8 ClrInstanceID:2"},
    {29, "GC/FinalizeObject", "TypeID:p ObjectID:p ClrInstanceID:2"},
    {30, "GC/SetGCHandle", "HandleID:p ObjectID:p Kind:4 Generation:4 AppDomainID:x ClrInstanceID:2"},
    {31, "GC/DestoryGCHandle", "HandleID:p ClrInstanceID:2"},
    {32, "GC/SampledObjectAllocation", kSampledObjectFields},
    {33, "GC/PinObjectAtGCTime", "HandleID:p ObjectID:p ObjectSize:8 TypeName:s ClrInstanceID:2"},
    {35, "GC/Triggered", "Reason:4 ClrInstanceID:2"},
    {36, "GC/BulkRootCCW"},
    {37, "GC/BulkRCW"},
    {38, "GC/BulkRootStaticVar"},
    {39, "GC/DynamicTraceEvent", "Name:s DataSize:4", Meaning::kDynamicGc},
    {44, "IOThreadCreation/Start"},
    {45, "IOThreadCreation/Stop"},
    {50, "ThreadPoolWorkerThread/Start", kWorkerFields},
    {51, "ThreadPoolWorkerThread/Stop", kWorkerFields},
    {54, "ThreadPoolWorkerThreadAdjustment/Sample", "Throughput:d ClrInstanceID:2"},
    {55, "ThreadPoolWorkerThreadAdjustment/Adjustment",
     "AverageThroughput:d NewWorkerThreadCount:4 Reason:4 ClrInstanceID:2"},
    {56, "ThreadPoolWorkerThreadAdjustment/Stats",
     "Duration:d Throughput:d ThreadWave:d ThroughputWave:d ThroughputErrorEstimate:d AverageThroughputErrorEstimate:d "
     "ThroughputRatio:d Confidence:d NewControlSetting:d NewThreadWaveMagnitude:2 ClrInstanceID:2"},
    {57, "ThreadPoolWorkerThread/Wait", kWorkerFields},
    {58, "YieldProcessorMeasurement", "ClrInstanceID:2 NsPerYield:d EstablishedNsPerYield:d"},
    {59, "ThreadPoolMinMaxThreads",
     "MinWorkerThreads:2 MaxWorkerThreads:2 MinIOCompletionThreads:2 MaxIOCompletionThreads:2 ClrInstanceID:2"},
    {60, "ThreadPoolWorkingThreadCount/Start", "Count:4 ClrInstanceID:2"},
    {61, "ThreadPool/Enqueue", "WorkID:p ClrInstanceID:2"},
    {62, "ThreadPool/Dequeue", "WorkID:p ClrInstanceID:2"},
    {63, "ThreadPool/IOEnqueue", "NativeOverlapped:p Overlapped:p MultiDequeues:b ClrInstanceID:2"},
    {64, "ThreadPool/IODequeue", "NativeOverlapped:p Overlapped:p ClrInstanceID:2"},
    {65, "ThreadPool/IOPack", "NativeOverlapped:p Overlapped:p ClrInstanceID:2"},
    {70, "Thread/Creating", "ID:p ClrInstanceID:2"},
    {71, "Thread/Running", "ID:p ClrInstanceID:2"},
    {72, "Method/MethodDetails"},
    {73, "TypeLoad/Start", "TypeLoadStartID:4 ClrInstanceID:2 TypeName:s"},
    {74, "TypeLoad/Stop", "TypeLoadStartID:4 ClrInstanceID:2 LoadLevel:2 TypeID:x TypeName:s"},
    {80, "Exception/Start",
     "ExceptionType:s ExceptionMessage:s ExceptionEIP:p ExceptionHRESULT:4 ExceptionFlags:2 ClrInstanceID:2"},
    {81, "Contention/Start", "ContentionFlags:1 ClrInstanceID:2 LockID:p AssociatedObjectID:p LockOwnerThreadID:8",
     Meaning::kBegin, "Contention"},
    {85, "AppDomainResourceManagement/ThreadCreated", kThreadFields},
    {86, "AppDomainResourceManagement/ThreadTerminated", "ManagedThreadID:x AppDomainID:x ClrInstanceID:2"},
    {87, "AppDomainResourceManagement/DomainEnter", "ManagedThreadID:x AppDomainID:x ClrInstanceID:2"},
    {88, "ILStub/StubGenerated"},
    {89, "ILStub/StubCacheHit"},
    {90, "Contention/LockCreated", "LockID:p AssociatedObjectID:p ClrInstanceID:2"},
    {91, "Contention/Stop", "ContentionFlags:1 ClrInstanceID:2 DurationNs:d", Meaning::kEnd, "Contention"},
    {139, "Method/DCStartVerboseV2", kVerboseMethodFields, Meaning::kMethodLoad},
    {140, "Method/DCStopVerboseV2", kVerboseMethodFields, Meaning::kMethodAtEnd},
    {141, "Method/Load", kMethodFields},
    {142, "Method/Unload", kMethodFields},
    {143, "Method/LoadVerbose", kVerboseMethodFields, Meaning::kMethodLoad},
    {144, "Method/UnloadVerbose", kVerboseMethodFields, Meaning::kMethodUnload},
    {145, "Method/JittingStarted",
     "MethodID:x ModuleID:x MethodToken:4 MethodILSize:4 MethodNamespace:s MethodName:s MethodSignature:s "
     "ClrInstanceID:2",
     Meaning::kJitBegin},
    {146, "Method/MemoryAllocatedForJitCode",
     "MethodID:x ModuleID:x JitHotCodeRequestSize:8 JitRODataRequestSize:8 AllocatedSizeForJitCode:8 JitAllocFlag:4 "
     "ClrInstanceID:2"},
    {151, "Loader/DomainModuleLoad", kDomainModuleFields},
    {152, "Loader/ModuleLoad", kModuleFields, Meaning::kModule},
    {153, "Loader/ModuleUnload", kModuleFields, Meaning::kModule},
    {154, "Loader/AssemblyLoad", kAssemblyFields},
    {155, "Loader/AssemblyUnload", kAssemblyFields},
    {156, "Loader/AppDomainLoad", kDomainFields},
    {157, "Loader/AppDomainUnload", kDomainFields},
    {159, "Method/R2RGetEntryPoint",
     "MethodID:x MethodNamespace:s MethodName:s MethodSignature:s EntryPoint:x ClrInstanceID:2"},
    {160, "Method/R2RGetEntryPointStart", "MethodID:x ClrInstanceID:2"},
    {185, "Method/InliningSucceeded", kInliningFields},
    {187, "Runtime/Start", kRuntimeFields},
    {188, "Method/TailCallSucceeded"},
    {190, "Method/ILToNativeMap", kMapFields},
    {192, "Method/InliningFailed", kInliningFields},
    {202, "GC/MarkWithType", "HeapNum:4 ClrInstanceID:2 Type:4 Promoted:8"},
    {203, "GC/Join", "Heap:4 JoinTime:4 JoinType:4 ClrInstanceID:2 JoinID:4"},
    {204, "GC/PerHeapHistory"},
    {205, "GC/GlobalHeapHistory",
     "FinalYoungestDesired:8 NumHeaps:4 CondemnedGeneration:4 Gen0ReductionCount:4 Reason:4 GlobalMechanisms:4 "
     "ClrInstanceID:2 PauseMode:4 MemoryPressure:4"},
    {208, "GC/LOHCompact"},
    {209, "GC/FitBucketInfo"},
    {250, "ExceptionCatch/Start", kHandlerFields},
    {251, "ExceptionCatch/Stop"},
    {252, "ExceptionFinally/Start", kHandlerFields},
    {253, "ExceptionFinally/Stop"},
    {254, "ExceptionFilter/Start", kHandlerFields},
    {255, "ExceptionFilter/Stop"},
    {256, "Exception/Stop"},
    {280, "TieredCompilation/Settings", "ClrInstanceID:2 Flags:4"},
    {281, "TieredCompilation/Pause", kInstanceOnly},
    {282, "TieredCompilation/Resume", "ClrInstanceID:2 NewMethodCount:4"},
    {283, "TieredCompilation/BackgroundJitStart", "ClrInstanceID:2 PendingMethodCount:4"},
    {284, "TieredCompilation/BackgroundJitStop", "ClrInstanceID:2 PendingMethodCount:4 JittedMethodCount:4"},
    {290, "AssemblyLoader/Start", kBindFields, Meaning::kBegin, "Assembly load"},
    {291, "AssemblyLoader/Stop", kBindFields, Meaning::kEnd, "Assembly load"},
    {292, "AssemblyLoader/ResolutionAttempted",
     "ClrInstanceID:2 AssemblyName:s Stage:2 AssemblyLoadContext:s Result:2 ResultAssemblyName:s ResultAssemblyPath:s "
     "ErrorMessage:s"},
    {293, "AssemblyLoader/AssemblyLoadContextResolvingHandlerInvoked"},
    {294, "AssemblyLoader/AppDomainAssemblyResolveHandlerInvoked"},
    {295, "AssemblyLoader/AssemblyLoadFromResolveHandlerInvoked"},
    {296, "AssemblyLoader/KnownPathProbed", "ClrInstanceID:2 FilePath:s Source:2 Result:4"},
    {300, "ExecutionCheckpoint/ExecutionCheckpoint", kCheckpointFields},
    {301, "WaitHandleWait/Start", "WaitSource:1 AssociatedObjectID:p ClrInstanceID:2", Meaning::kBegin, "Wait"},
    {302, "WaitHandleWait/Stop", kInstanceOnly, Meaning::kEnd, "Wait"},
    {303, "AllocationSampling/AllocationSampled",
     "AllocationKind:4 ClrInstanceID:2 TypeID:p TypeName:s Address:p ObjectSize:8 SampledByteOffset:8",
     Meaning::kAllocationSample},
};

constexpr RuntimeEvent kRundownEvents[] = {
    {10, "GC/SettingsRundown",
     "HardLimit:8 LOHThreshold:8 PhysicalMemoryConfig:8 Gen0MinBudgetConfig:8 Gen0MaxBudgetConfig:8 "
     "HighMemPercentConfig:4 BitSettings:4 ClrInstanceID:2"},
    {141, "Method/DCStart", kMethodFields},
    {142, "Method/DCStop", kMethodFields},
    {143, "Method/DCStartVerbose", kVerboseMethodFields, Meaning::kMethodLoad},
    {144, "Method/DCStopVerbose", kVerboseMethodFields, Meaning::kMethodAtEnd},
    {145, "Method/DCStartComplete", kInstanceOnly},
    {146, "Method/DCStopComplete", kInstanceOnly},
    {147, "Method/DCStartInit", kInstanceOnly},
    {148, "Method/DCStopInit", kInstanceOnly},
    {149, "Method/ILToNativeMapDCStart", kMapFields},
    {150, "Method/ILToNativeMapDCStop", kMapFields},
    {151, "Loader/DomainModuleDCStart", kDomainModuleFields},
    {152, "Loader/DomainModuleDCStop", kDomainModuleFields},
    {153, "Loader/ModuleDCStart", kModuleFields, Meaning::kModule},
    {154, "Loader/ModuleDCStop", kModuleFields, Meaning::kModule},
    {155, "Loader/AssemblyDCStart", kAssemblyFields},
    {156, "Loader/AssemblyDCStop", kAssemblyFields},
    {157, "Loader/AppDomainDCStart", kDomainFields},
    {158, "Loader/AppDomainDCStop", kDomainFields},
    {159, "Loader/ThreadDCStop", kThreadFields},
    {187, "Runtime/Start", kRuntimeFields},
    {280, "TieredCompilationRundown/SettingsDCStart", "ClrInstanceID:2 Flags:4"},
    {300, "ExecutionCheckpointRundown/ExecutionCheckpointDCEnd", kCheckpointFields},
};

constexpr RuntimeEvent kPrivateEvents[] = {
    {199, "GC/PinPlugAtGCTime", "PlugStart:p PlugEnd:p GapBeforeSize:p ClrInstanceID:2"}};
constexpr RuntimeEvent kSamplerEvents[] = {{0, "Thread/Sample", "Type:4", Meaning::kThreadSample}};

std::span<const RuntimeEvent> events_of(std::string_view provider) {
  if (provider == wire::kRuntimeProvider) return kRuntimeEvents;
  if (provider == "Microsoft-Windows-DotNETRuntimeRundown") return kRundownEvents;
  if (provider == "Microsoft-Windows-DotNETRuntimePrivate") return kPrivateEvents;
  if (provider == wire::kSamplerProvider) return kSamplerEvents;
  return {};
}

}  // namespace

const RuntimeEvent* find_runtime_event(const EventMetadata& metadata) {
  for (const RuntimeEvent& event : events_of(metadata.provider)) {
    if (event.id == metadata.event_id) return &event;
  }
  return nullptr;
}

}  // namespace traceconv::nettrace
