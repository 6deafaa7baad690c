// The items of ftrace bundles.
#include <algorithm>

#include "converter/base/hash.h"
#include "converter/base/text/text.h"
#include "readers/common/linux/markers.h"
#include "readers/perfetto/copy/packets.h"
#include "readers/perfetto/driver_markers.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto::cut {
namespace {

using pftrace::CompactSched;
using pftrace::FtraceEvent;
using pftrace::FtraceEventBundle;

constexpr uint32_t kBlockedReasonKind = 18;

enum class Scope : uint8_t { kSystem, kCpu, kThread };

// The events that leave something behind. `end` is 0 for a value. Its scope and `fields` tell one from another.
constexpr struct LastingKind {
  uint32_t number;
  uint32_t end;
  Scope scope;
  std::array<uint32_t, 3> fields;
} kLastingKinds[] = {
    {FtraceEvent::kCpuIdle, 0, Scope::kSystem, {pftrace::CpuState::kCpu}},
    {FtraceEvent::kCpuFrequency, 0, Scope::kSystem, {pftrace::CpuState::kCpu}},
    {FtraceEvent::kIrqEntry, FtraceEvent::kIrqExit, Scope::kCpu, {}},
    {FtraceEvent::kSoftirqEntry, FtraceEvent::kSoftirqExit, Scope::kCpu, {}},
    {FtraceEvent::kWorkStart, FtraceEvent::kWorkEnd, Scope::kThread, {}},
    {FtraceEvent::kFenceWaitStart, FtraceEvent::kFenceWaitEnd, Scope::kThread, {}},
    {FtraceEvent::kRssStat,
     0,
     Scope::kSystem,
     {pftrace::RssStat::kMember, pftrace::RssStat::kIsCurrent, pftrace::RssStat::kMemoryId}},
    {FtraceEvent::kOomScore, 0, Scope::kSystem, {pftrace::OomScore::kTid}},
    {FtraceEvent::kClockSetRate, 0, Scope::kSystem, {pftrace::ClockRate::kName}},
    {FtraceEvent::kGpuFrequency, 0, Scope::kSystem, {pftrace::GpuFrequency::kGpu}},
    {12, 0, Scope::kSystem, {3}},      // cpu_frequency_limits
    {14, 0, Scope::kSystem, {1}},      // clock_enable
    {15, 0, Scope::kSystem, {1}},      // clock_disable
    {46, 47, Scope::kThread, {}},      // Direct reclaim.
    {322, 0, Scope::kSystem, {1}},     // clk_set_rate
    {329, 330, Scope::kThread, {}},    // System calls.
    {335, 0, Scope::kSystem, {}},      // ion_stat
    {340, 0, Scope::kSystem, {1, 2}},  // gpu_mem_total
    {341, 0, Scope::kSystem, {4}},     // thermal_temperature
    {342, 0, Scope::kSystem, {2}},     // cdev_update
    {351, 0, Scope::kSystem, {}},      // dma_heap_stat
    {404, 405, Scope::kSystem, {1}},   // Wakeup sources.
    {437, 438, Scope::kThread, {}},    // The function graph.
};

// The `value` of a slice's marker is its writer's process.
void describe_marker(const Marker& marker, Item& item) {
  using Form = Marker::Form;
  if (marker.needs_track() && marker.tgid) item.pid = *marker.tgid;
  if (marker.names_writers_process()) item.value = *marker.tgid;
  if (marker.is_slice()) {
    item.role = marker.form == Form::kBegin ? Role::kBegin : Role::kEnd;
    item.key = hash_pair(item.tid, FtraceEvent::kPrint);
  } else if (marker.form == Form::kCounter) {
    item.role = Role::kValue;
    item.key = hash_pair(hash_bytes(marker.name), marker.tgid.value_or(0));
  } else if (marker.form == Form::kAsyncBegin || marker.form == Form::kAsyncEnd) {
    item.role = marker.form == Form::kAsyncBegin ? Role::kBegin : Role::kEnd;
    item.key = hash_pair(hash_bytes(marker.lane.empty() ? marker.name : marker.lane),
                         hash_pair(marker.tgid.value_or(0), marker.number));
  }
}

void describe_lasting(const LastingKind& kind, const Message& event, uint32_t cpu, Item& item) {
  const bool lacks_memory_id = kind.number == FtraceEvent::kRssStat && !event.has(pftrace::RssStat::kMemoryId);
  item.role = kind.end == 0 ? Role::kValue : item.kind == kind.end ? Role::kEnd : Role::kBegin;
  item.key = hash_pair(kind.number, kind.scope == Scope::kThread || lacks_memory_id ? item.tid
                                    : kind.scope == Scope::kCpu                     ? cpu
                                                                                    : 0);
  for (const uint32_t field : kind.fields) {
    if (field != 0)
      item.key = hash_pair(item.key, event.has_bytes(field) ? hash_bytes(event.bytes(field)) : event[field]);
  }
}

void describe_by_table(const Message& event, uint32_t cpu, Item& item) {
  for (const LastingKind& kind : kLastingKinds) {
    if (item.kind == kind.number || (item.kind == kind.end && kind.end != 0))
      return describe_lasting(kind, event, cpu, item);
  }
  if (const std::optional<Marker> marker = driver_marker(item.kind, event)) describe_marker(*marker, item);
}

void describe_event(const Message& event, uint32_t cpu, Item& item) {
  using pftrace::BinderTransaction;
  using pftrace::SchedSwitch;
  const auto about_thread = [&](Role role, uint32_t tid, uint32_t name) {
    item.role = role;
    item.key = static_cast<uint32_t>(event[tid]);
    item.name = event.bytes(name);
  };
  switch (item.kind) {
    case FtraceEvent::kPrint:
      return describe_marker(parse_marker(until_nul(event.bytes(pftrace::Print::kText))), item);
    case FtraceEvent::kSchedSwitch:
      item.tid = event.as_int32(SchedSwitch::kPrevTid);
      item.value = event.as_int(SchedSwitch::kPrevState);
      item.priority = static_cast<int16_t>(event[SchedSwitch::kNextPriority]);
      return about_thread(Role::kSwitch, SchedSwitch::kNextTid, SchedSwitch::kNextName);
    case FtraceEvent::kSchedWaking:
      return about_thread(Role::kWaking, pftrace::SchedWakeup::kTid, pftrace::SchedWakeup::kName);
    case FtraceEvent::kNewTask:
      item.value = event.as_int(pftrace::NewTask::kCloneFlags);
      return about_thread(Role::kWaking, pftrace::NewTask::kTid, pftrace::NewTask::kName);
    case kBlockedReasonKind:
      return about_thread(Role::kBlockedReason, 1, 0);
    case FtraceEvent::kBinderTransaction:
      item.role = event[BinderTransaction::kIsReply] != 0       ? Role::kReply
                  : (event[BinderTransaction::kFlags] & 1) != 0 ? Role::kOneWayCall
                                                                : Role::kCall;
      item.value = event.as_int32(BinderTransaction::kToPid);
      item.key = event[BinderTransaction::kId];
      return;
    case FtraceEvent::kBinderReceived:
      item.role = Role::kReceipt;
      item.key = event[BinderTransaction::kId];
      return;
    case kBinderBufferKind:
      item.key = event[2];
      return;
    default:
      return describe_by_table(event, cpu, item);
  }
}

void decode_event(std::string_view bytes, Detail detail, uint32_t cpu, Item& item) {
  std::string_view payload;
  item.bytes = bytes;
  item.tid = 0;
  for (WireReader in(bytes); in.more();) {
    const WireField field = in.next();
    if (field.type == WireType::kSized) {
      item.kind = field.number;
      payload = field.bytes;
    } else if (field.number == FtraceEvent::kTimestamp) {
      item.stamp = field.as_int();
    } else if (field.number == FtraceEvent::kTid) {
      item.tid = static_cast<int32_t>(field.value);
    }
  }
  if (detail != Detail::kTimes || item.kind == FtraceEvent::kNewTask) describe_event(Message(payload), cpu, item);
}

std::span<Item> add_compact(std::string_view deltas, uint32_t kind, Role role, Packet& packet,
                            std::vector<Item>& items) {
  const size_t first = items.size();
  uint64_t stamp = 0;
  for (WireReader in(deltas); in.more();) {
    Item& item = add_item(packet, items);
    item.stamp = static_cast<int64_t>(stamp += in.varint());
    item.kind = kind;
    item.role = role;
    item.is_compact = true;
  }
  return std::span(items).subspan(first);
}

// The column has to be as long as the items.
template <typename Set>
void fill_from_column(std::span<Item> items, std::string_view column, Set set) {
  WireReader in(column);
  for (Item& item : items) {
    if (!in.more()) throw MalformedMessage("the arrays of a compact bundle differ in length");
    set(item, in.varint());
  }
}

void decode_compact(const Message& compact, Detail detail, Packet& packet, std::vector<Item>& items) {
  std::vector<std::string_view> names;
  if (detail == Detail::kAll) {
    compact.each(CompactSched::kNames, [&](const WireField& name) {
      if (names.size() == Packet::kMaxItems) throw MalformedMessage("a compact bundle has too many names");
      names.push_back(name.bytes);
    });
  }
  const auto describe = [&](std::span<Item> added, uint32_t tids, uint32_t priorities, uint32_t indexes) {
    fill_from_column(added, compact.bytes(tids),
                     [](Item& item, uint64_t tid) { item.key = static_cast<uint32_t>(tid); });
    fill_from_column(added, compact.bytes(priorities),
                     [](Item& item, uint64_t priority) { item.priority = static_cast<int16_t>(priority); });
    if (names.empty() || !compact.has(indexes)) return;
    fill_from_column(added, compact.bytes(indexes), [&](Item& item, uint64_t index) {
      if (index < names.size()) item.name = names[index];
    });
  };

  std::span<Item> added =
      add_compact(compact.bytes(CompactSched::kSwitchDeltas), FtraceEvent::kSchedSwitch, Role::kSwitch, packet, items);
  if (detail == Detail::kAll) {
    describe(added, CompactSched::kSwitchNextTids, CompactSched::kSwitchNextPriorities, CompactSched::kSwitchNextNames);
    fill_from_column(added, compact.bytes(CompactSched::kSwitchPrevStates),
                     [](Item& item, uint64_t state) { item.value = static_cast<int64_t>(state); });
  }
  added =
      add_compact(compact.bytes(CompactSched::kWakingDeltas), FtraceEvent::kSchedWaking, Role::kWaking, packet, items);
  if (detail == Detail::kAll)
    describe(added, CompactSched::kWakingTids, CompactSched::kWakingPriorities, CompactSched::kWakingNames);
}

}  // namespace

void decode_bundle(Packet& packet, Detail detail, std::vector<Item>& items) {
  const Message bundle(packet.payload);
  if (bundle[FtraceEventBundle::kCpu] >= Event::kNoCpu) throw MalformedMessage("a CPU's number is above 65534");
  packet.cpu = static_cast<uint32_t>(bundle[FtraceEventBundle::kCpu]);
  packet.defines = bundle.has(FtraceEventBundle::kSchemas);
  packet.lost_events = bundle[FtraceEventBundle::kLostEvents] != 0;
  packet.to_boottime_ns = saturating_sub(bundle.as_int(FtraceEventBundle::kBoottimeReading),
                                         bundle.as_int(FtraceEventBundle::kClockReading));
  if (detail == Detail::kNothing) return;
  bundle.each(FtraceEventBundle::kEvents,
              [&](const WireField& event) { decode_event(event.bytes, detail, packet.cpu, add_item(packet, items)); });
  if (detail != Detail::kPlainEvents)
    decode_compact(Message(bundle.bytes(FtraceEventBundle::kCompactSched)), detail, packet, items);
}

bool is_scheduling(uint32_t kind) {
  // Switches and wakeups; CPUs' frequency, idle state and hotplug; interrupts; suspend; the birth and death of threads.
  constexpr uint32_t kKinds[] = {4,  20, 17, 18, 114, 491, 11,  12,  13,  19,  21, 22,
                                 23, 24, 25, 26, 36,  37,  113, 235, 236, 238, 240};
  return std::ranges::find(kKinds, kind) != std::end(kKinds);
}

}  // namespace traceconv::perfetto::cut
