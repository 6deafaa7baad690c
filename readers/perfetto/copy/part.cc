#include "readers/perfetto/copy/part.h"

#include "converter/base/compression.h"
#include "converter/base/proto/proto_writer.h"
#include "readers/perfetto/copy/choice.h"
#include "readers/perfetto/copy/lists.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto::cut {
namespace {

using pftrace::LegacyEvent;
using pftrace::TracePacket;
using pftrace::TrackEvent;

constexpr size_t kFlushSize = 256 << 10;
constexpr size_t kMaxPackedSize = 480'000;  // Viewers refuse compressed packets above 512 KB.
constexpr int kPackingLevel = 3;

// The fields of a packet that add() neither writes anew nor leaves to the sequence's definitions.
bool is_passed_on(const WireField& field) {
  switch (field.number) {
    case TracePacket::kTimestamp:
    case TracePacket::kClockId:
    case TracePacket::kSequenceFlags:
    case TracePacket::kStateCleared:
    case TracePacket::kPreviousDropped:
    case TracePacket::kFirstOnSequence:
      return false;
    default:
      return field.type != WireType::kSized;
  }
}

void write_with_phase(std::string_view legacy, char phase, Buffer& to) {
  ProtoWriter out(to);
  out.message(TrackEvent::kLegacy, [&] {
    out.number(LegacyEvent::kPhase, phase);
    each_raw_field(legacy, [&](const WireField& field, std::string_view raw) {
      const bool is_length = field.number == LegacyEvent::kDurationUs || field.number == LegacyEvent::kThreadDurationUs;
      const bool names_thread = field.number == LegacyEvent::kPid || field.number == LegacyEvent::kTid;
      if (phase == 'E' ? names_thread : !is_length && field.number != LegacyEvent::kPhase) to.append(raw);
    });
  });
}

}  // namespace

void Part::add_bytes(std::string_view packet) {
  if (packets_.size() + packet.size() > kFlushSize) flush();
  ProtoWriter(packets_).bytes(pftrace::Trace::kPacket, packet);
}

void Part::flush() {
  if (compresses_ && !packets_.empty() && packets_.size() <= kMaxPackedSize) {
    Buffer packed;
    compress(Codec::kZlib, kPackingLevel, packets_.view(), packed);
    packets_.clear();
    ProtoWriter out(packets_);
    out.message(pftrace::Trace::kPacket, [&] { out.bytes(TracePacket::kZlibPackets, packed.view()); });
  }
  output_.write(packets_.view());
  packets_.clear();
}

// For a packet that is about to be written with its generation's definitions.
Part::Written& Part::enter(const SequenceState& sequence) {
  Written& written = written_of(sequence);
  if (std::exchange(written.generation, sequence.generation) != sequence.generation) {
    written.definitions = 0;
    written.totals.clear();
  }
  return written;
}

void Part::add_state(const SequenceState& sequence, size_t end, Written& written) {
  const size_t start = std::min(written.definitions, end);
  written.definitions = std::max(written.definitions, end);
  each_field(std::string_view(sequence.definitions).substr(start, end - start), pftrace::Trace::kPacket,
             [&](const WireField& packet) {
               if (choice_ == nullptr || choice_->owns(sequence)) return add_bytes(packet.bytes);
               packet_.clear();
               choice_->trim_state(packet.bytes, sequence, packet_);
               add_bytes(packet_.view());
             });
}

void Part::add(const Packet& packet, const SequenceState& sequence, std::string_view payload, bool needs_state,
               int64_t moved_ns) {
  Written& written = needs_state ? enter(sequence) : written_of(sequence);
  if (sequence.resets_ticks) written.ticks = sequence.ticks;
  if (sequence.resets_times) {
    written.thread.clear();
    written.time_us = sequence.time_us.value_or(0);
    written.thread_time_us = sequence.thread_time_us;
  }
  const bool is_absolute = moved_ns != kNoTime || (packet.is_incremental && !needs_state);
  uint64_t timestamp = packet.timestamp;
  if (is_absolute) {
    timestamp = moved_ns != kNoTime ? moved_ns : std::max<int64_t>(packet.time_ns, 0);
  } else if (packet.is_incremental) {
    timestamp = sequence.ticks - std::exchange(written.ticks, sequence.ticks);
  }

  if (needs_state) {
    add_state(sequence, sequence.earlier, written);
    if (!written.thread.empty()) {
      packet_.clear();
      ProtoWriter(packet_).number(TracePacket::kSequenceId, packet.sequence_id);
      ProtoWriter(packet_).bytes(TracePacket::kTrackDescriptor, std::exchange(written.thread, {}));
      add_bytes(packet_.view());
    }
    const bool can_keep_state = !packet.changes_state || (written.definitions == sequence.earlier &&
                                                          (choice_ == nullptr || choice_->owns(sequence)));
    if (can_keep_state && !is_absolute && timestamp == packet.timestamp && payload == packet.payload) {
      written.definitions = sequence.definitions.size();
      return add_bytes(packet.bytes);
    }
    add_state(sequence, sequence.definitions.size(), written);
  }

  packet_.clear();
  ProtoWriter out(packet_);
  if (packet.has_timestamp || is_absolute) out.number(TracePacket::kTimestamp, timestamp);
  if (is_absolute) {
    out.nonzero(TracePacket::kClockId, walker_.trace_clock());
  } else if (packet.has_clock || (packet.has_timestamp && !needs_state)) {
    out.nonzero(TracePacket::kClockId, packet.clock);
  }
  if (packet.needs_state && needs_state) out.number(TracePacket::kSequenceFlags, TracePacket::NEEDS_STATE);
  each_raw_field(packet.bytes, [&](const WireField& field, std::string_view raw) {
    if (is_passed_on(field)) packet_.append(raw);
  });
  out.bytes(packet.payload_number, payload);
  add_bytes(packet_.view());
}

void Part::add_definition(const Packet& packet, SequenceState& sequence, std::string_view payload) {
  const bool stands_alone = packet.payload_number == TracePacket::kClockSnapshot ||
                            (packet.payload_number == TracePacket::kTrackDescriptor && !sequence.resets_times &&
                             (packet.clock != 0 || !packet.has_timestamp));
  add(packet, sequence, payload, !stands_alone);
}

void Part::tie_to_thread(const SequenceState& sequence, std::string_view descriptor) {
  written_of(sequence).thread = descriptor;
}

void Part::add_items(const Packet& packet, SequenceState& sequence, std::span<const Item* const> items) {
  payload_.clear();
  if (packet.payload_number == TracePacket::kTrackEvent && (packet.is_legacy || packet.has_values)) {
    rewrite_track_event(packet, sequence, false, 0);
  } else if (packet.payload_number == TracePacket::kPerfSample) {
    rewrite_perf_sample(packet, sequence);
  } else if (packet.payload_number == TracePacket::kStreamingProfile) {
    rewrite_samples(sequence, items);
  } else if (items.size() == packet.items.size() && !items.empty()) {
    return add(packet, sequence, packet.payload, true);
  } else {
    write_list(packet, items, payload_);
  }
  add(packet, sequence, payload_.view(), true);
}

void Part::add_moved(const Packet& packet, SequenceState& sequence, const Item& item, int64_t time_ns, char phase) {
  payload_.clear();
  if (packet.payload_number == TracePacket::kTrackEvent) {
    rewrite_track_event(packet, sequence, true, phase);
  } else if (packet.payload_number == TracePacket::kFtraceEvents) {
    write_moved_event(packet, item, saturating_add(item.stamp, saturating_sub(time_ns, item.time_ns)), payload_);
    time_ns = kNoTime;
  } else if (packet.kind->form == PayloadKind::Form::kList) {
    write_moved_item(packet, item, payload_);
  } else {
    payload_.append(packet.payload);
  }
  add(packet, sequence, payload_.view(), true, time_ns);
}

// An event that is moved loses its thread time and its other extra counters, which were read at another moment.
void Part::rewrite_track_event(const Packet& packet, SequenceState& sequence, bool is_moved, char phase) {
  Written& written = enter(sequence);
  ProtoWriter out(payload_);
  const auto growth = [](int64_t total, int64_t& earlier) {
    return saturating_sub(total, std::exchange(earlier, total));
  };
  const auto value_of = [&](uint64_t uuid, int64_t value) {
    if (incremental_ == nullptr || !incremental_->contains(uuid)) return value;
    return growth(sequence.totals[uuid], written.totals[uuid]);
  };
  bool has_extra_values = false;
  each_raw_field(packet.payload, [&](const WireField& field, std::string_view raw) {
    switch (field.number) {
      case TrackEvent::kTimeDeltaUs:
        if (!is_moved) out.number(field.number, growth(sequence.time_us.value_or(0), written.time_us));
        return;
      case TrackEvent::kThreadTimeDeltaUs:
        if (!is_moved) out.number(field.number, growth(sequence.thread_time_us, written.thread_time_us));
        return;
      case TrackEvent::kExtraValues:
        if (is_moved) return;
        if (sequence.extra_values.empty()) return payload_.append(raw);
        if (std::exchange(has_extra_values, true)) return;
        for (const auto& [uuid, value] : sequence.extra_values) out.number(field.number, value_of(uuid, value));
        return;
      case TrackEvent::kTimeUs:
      case TrackEvent::kThreadTimeUs:
      case TrackEvent::kExtraUuids:
      case TrackEvent::kExtraDoubleUuids:
      case TrackEvent::kExtraDoubleValues:
        if (!is_moved) payload_.append(raw);
        return;
      case TrackEvent::kCounterValue:
        return out.number(field.number, value_of(packet.track, field.as_int()));
      case TrackEvent::kLegacy:
        return phase != 0 ? write_with_phase(field.bytes, phase, payload_) : payload_.append(raw);
      default:
        if (phase != 'E' || field.number == TrackEvent::kTrackUuid) payload_.append(raw);
    }
  });
}

// A sample weighs as much as the timebase has grown since the one before, which may be gone.
void Part::rewrite_perf_sample(const Packet& packet, const SequenceState& sequence) {
  each_raw_field(packet.payload, [&](const WireField& field, std::string_view raw) {
    if (field.number != pftrace::PerfSample::kTimebaseCount) return payload_.append(raw);
    ProtoWriter(payload_).number(field.number,
                                 written_of(sequence).timebase_totals[packet.cpu] += sequence.timebase_growth);
  });
}

void Part::rewrite_samples(const SequenceState& sequence, std::span<const Item* const> items) {
  ProtoWriter out(payload_);
  int64_t from_packet_us = 0;
  int64_t& last_us = sequence.time_us ? written_of(sequence).time_us : from_packet_us;
  for (const Item* item : items) out.number(pftrace::StreamingProfile::kCallstackIids, item->key);
  for (const Item* item : items)
    out.number(pftrace::StreamingProfile::kTimeDeltasUs,
               saturating_sub(item->stamp, std::exchange(last_us, item->stamp)));
}

}  // namespace traceconv::perfetto::cut
