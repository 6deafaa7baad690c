#include "readers/perfetto/copy/packets.h"

#include <algorithm>

#include "converter/base/hash.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto::cut {
namespace {

using pftrace::ClockSnapshot;
using pftrace::TracePacket;
using pftrace::TrackEvent;
using Form = PayloadKind::Form;

constexpr bool kSystemWide = true;

constexpr PayloadKind kPayloadKinds[] = {
    {TracePacket::kTrackEvent, Form::kSpecial},
    {TracePacket::kFtraceEvents, Form::kSpecial},
    {TracePacket::kFrameTimeline, Form::kSpecial},
    {TracePacket::kStreamingProfile, Form::kSpecial},
    {.number = TracePacket::kPerfSample, .form = Form::kSingle, .pid = pftrace::PerfSample::kPid},
    {TracePacket::kSysStats, Form::kSingle, kSystemWide, Role::kValue},
    {.number = TracePacket::kBattery,
     .form = Form::kSingle,
     .is_system_wide = true,
     .role = Role::kValue,
     .key = pftrace::Battery::kName},
    {46, Form::kSingle},                                                              // A trigger.
    {.number = 68, .form = Form::kSingle, .pid = 1},                                  // smaps.
    {70, Form::kSingle, kSystemWide, Role::kValue},                                   // The display's state.
    {.number = 71, .form = Form::kSingle, .role = Role::kValue, .key = 1, .pid = 2},  // GPU memory.
    {73, Form::kSingle},                                                              // A memory snapshot.
    {TracePacket::kGpuCounters, Form::kList, kSystemWide, Role::kValue, /*items=*/2, /*definitions=*/1, /*key=*/1},
    {.number = TracePacket::kProcessStats,
     .form = Form::kList,
     .role = Role::kValue,
     .items = pftrace::ProcessStats::kProcesses,
     .pid = pftrace::ProcessCounters::kPid},
    {.number = TracePacket::kPowerRails,
     .form = Form::kList,
     .is_system_wide = true,
     .role = Role::kValue,
     .items = pftrace::PowerRails::kReadings,
     .definitions = pftrace::PowerRails::kRails,
     .key = pftrace::RailEnergy::kIndex,
     .time = pftrace::RailEnergy::kTimeMs,
     .clock = ClockSnapshot::BOOTTIME,
     .unit_ns = 1'000'000},
    {.number = TracePacket::kAndroidLog,
     .form = Form::kList,
     .items = 1,
     .pid = 2,
     .time = 5,
     .clock = ClockSnapshot::REALTIME},
    // Its packets are numbered, and none may be missing.
    {.number = TracePacket::kHeapProfile,
     .form = Form::kList,
     .items = pftrace::HeapProfile::kDumps,
     .definitions = pftrace::HeapProfile::kIndex,
     .pid = pftrace::HeapDump::kPid,
     .time = pftrace::HeapDump::kTimestamp,
     .clock = ClockSnapshot::MONOTONIC_COARSE},
    {0, Form::kDefinition},
    {TracePacket::kTrackDescriptor, Form::kDefinition},
    {TracePacket::kThreadDescriptor, Form::kDefinition},
    {TracePacket::kProcessDescriptor, Form::kDefinition},
    {TracePacket::kProcessTree, Form::kDefinition},
    {TracePacket::kModuleSymbols, Form::kDefinition},
    {TracePacket::kChromeEvents, Form::kDefinition},
    {TracePacket::kPackageList, Form::kDefinition},
    {33, Form::kDefinition},   // The configuration, which names programs.
    {51, Form::kDefinition},   // Chrome's metadata.
    {64, Form::kDefinition},   // Deobfuscation.
    {78, Form::kDefinition},   // The viewer's state.
    {82, Form::kDefinition},   // Translations of names.
    {90, Form::kDefinition},   // The range of interest.
    {124, Form::kDefinition},  // Provenance.
    {TracePacket::kClockSnapshot, Form::kDefinition, kSystemWide},
    {TracePacket::kSystemInfo, Form::kDefinition, kSystemWide},
    {TracePacket::kExtensionDescriptor, Form::kDefinition, kSystemWide},
    {kServiceEventPayload, Form::kDefinition, kSystemWide},
    {34, Form::kDefinition, kSystemWide},  // Statistics of ftrace,
    {35, Form::kDefinition, kSystemWide},  // and of the recorder.
    {36, Form::kDefinition, kSystemWide},  // A synchronization marker.
    {67, Form::kDefinition, kSystemWide},  // CPUs.
    {89, Form::kDefinition, kSystemWide},  // The trace's uuid.
};
constexpr PayloadKind kUnknownKind;

void decode_header(Packet& packet) {
  for (WireReader in(packet.bytes); in.more();) {
    const WireField field = in.next();
    switch (field.number) {
      case TracePacket::kTimestamp:
        packet.has_timestamp = true;
        packet.timestamp = field.value;
        break;
      case TracePacket::kClockId:
        packet.has_clock = true;
        packet.clock = static_cast<uint32_t>(field.value);
        break;
      case TracePacket::kSequenceId:
        packet.sequence_id = static_cast<uint32_t>(field.value);
        break;
      case TracePacket::kSequenceFlags:
        packet.clears |= (field.value & TracePacket::STATE_CLEARED) != 0;
        packet.needs_state |= (field.value & TracePacket::NEEDS_STATE) != 0;
        break;
      case TracePacket::kStateCleared:
        packet.clears |= field.value != 0;
        break;
      case TracePacket::kPreviousDropped:
        packet.follows_loss = field.value != 0;
        break;
      case TracePacket::kMachineId:
        packet.has_machine = field.value != 0;
        break;
      case TracePacket::kInternedData:
      case TracePacket::kDefaults:
        packet.changes_state = true;
        break;
      default:
        if (field.type != WireType::kSized) break;
        packet.payload_number = field.number;
        packet.payload = field.bytes;
    }
  }
  packet.changes_state |= packet.clears || packet.follows_loss;
}

void decode_track_event(Packet& packet, Item& item) {
  item.bytes = packet.payload;
  for (WireReader in(packet.payload); in.more();) {
    const WireField field = in.next();
    switch (field.number) {
      case TrackEvent::kType:
        item.kind = static_cast<uint32_t>(field.value);
        break;
      case TrackEvent::kTrackUuid:
        packet.has_track = true;
        packet.track = field.value;
        break;
      case TrackEvent::kExtraValues:
      case TrackEvent::kCounterValue:
        packet.has_values = true;
        break;
      case TrackEvent::kLegacy:
      case TrackEvent::kTimeDeltaUs:
      case TrackEvent::kThreadTimeDeltaUs:
      case TrackEvent::kTimeUs:
        packet.is_legacy = true;
        break;
      default:
        break;
    }
  }
  if (item.kind == TrackEvent::BEGIN) item.role = Role::kBegin;
  if (item.kind == TrackEvent::END) item.role = Role::kEnd;
  if (item.kind == TrackEvent::COUNTER || item.kind == TrackEvent::STATE) item.role = Role::kValue;
}

// Polls of different periods fill different fields, so the set of fields is a part of a value's key.
void decode_item(const PayloadKind& kind, std::string_view bytes, Item& item) {
  item.bytes = bytes;
  item.role = kind.role;
  uint64_t fields = 0;
  for (WireReader in(bytes); in.more();) {
    const WireField field = in.next();
    fields |= uint64_t{1} << field.number % 64;
    if (field.number == kind.key) item.key = hash_pair(field.value, hash_bytes(field.bytes));
    if (field.number == kind.pid) item.pid = static_cast<int32_t>(field.value);
    if (field.number == kind.time) item.stamp = saturating_mul(field.as_int(), kind.unit_ns);
  }
  item.key = hash_pair(hash_pair(item.key, item.pid), hash_pair(fields, kind.number));
}

void decode_list(Packet& packet, std::vector<Item>& items) {
  packet.defines = packet.payload_number == TracePacket::kHeapProfile;
  for (WireReader in(packet.payload); in.more();) {
    const WireField field = in.next();
    packet.defines |= field.number == packet.kind->definitions;
    if (field.number == packet.kind->items) decode_item(*packet.kind, field.bytes, add_item(packet, items));
  }
  if (packet.payload_number != TracePacket::kGpuCounters) return;
  const uint64_t gpu = Message(packet.payload)[pftrace::GpuCounters::kGpu];
  for (Item& item : std::span(items).last(packet.item_count)) item.key = hash_pair(item.key, gpu);
}

void decode_frame(const Packet& packet, Item& item) {
  using pftrace::FrameTimeline;
  item.bytes = packet.payload;
  for (WireReader in(packet.payload); in.more();) {
    const WireField field = in.next();
    if (field.number > FrameTimeline::kEnd) continue;
    const Message frame(field.bytes);
    item.key = hash_pair(frame[pftrace::DisplayFrame::kCookie], TracePacket::kFrameTimeline);
    item.role = field.number == FrameTimeline::kEnd ? Role::kEnd : Role::kBegin;
    const bool is_surface = field.number >= FrameTimeline::kExpectedSurface;
    if (item.role == Role::kBegin)
      item.pid = frame.as_int32(is_surface ? pftrace::SurfaceFrame::kPid : pftrace::DisplayFrame::kPid);
  }
}

// A sample's `key` is its stack, and its `value` the microseconds since the one before.
void decode_streaming_profile(Packet& packet, std::vector<Item>& items) {
  using pftrace::StreamingProfile;
  size_t next = items.size();
  each_field(packet.payload, StreamingProfile::kCallstackIids, [&](const WireField& field) {
    field.each_varint([&](uint64_t iid) { add_item(packet, items).key = iid; });
  });
  each_field(packet.payload, StreamingProfile::kTimeDeltasUs, [&](const WireField& field) {
    field.each_varint([&](uint64_t delta) {
      if (next < items.size()) items[next++].value = static_cast<int64_t>(delta);
    });
  });
  if (next < items.size()) throw MalformedMessage("a profile has more stacks than times");
}

void decode_payload(Packet& packet, Detail detail, std::vector<Item>& items) {
  const PayloadKind* kind = std::ranges::find(kPayloadKinds, packet.payload_number, &PayloadKind::number);
  packet.kind = kind != std::end(kPayloadKinds) ? kind : &kUnknownKind;
  switch (packet.payload_number) {
    case TracePacket::kTrackEvent:
      return decode_track_event(packet, add_item(packet, items));
    case TracePacket::kFtraceEvents:
      return decode_bundle(packet, detail, items);
    case TracePacket::kFrameTimeline:
      return decode_frame(packet, add_item(packet, items));
    case TracePacket::kStreamingProfile:
      return decode_streaming_profile(packet, items);
    default:
      if (packet.kind->form == Form::kList) decode_list(packet, items);
      if (packet.kind->form == Form::kSingle) decode_item(*packet.kind, packet.payload, add_item(packet, items));
  }
}

}  // namespace

Packet decode_packet(std::string_view bytes, Detail detail, std::vector<Item>& items) {
  Packet packet{.bytes = bytes};
  const size_t earlier = items.size();
  try {
    decode_header(packet);
    decode_payload(packet, detail, items);
  } catch (const MalformedMessage& error) {
    packet.error = error.cause;
    packet.item_count = 0;
    items.resize(earlier);
  }
  return packet;
}

}  // namespace traceconv::perfetto::cut
