#include "readers/perfetto/copy/walker.h"

#include <algorithm>
#include <span>

#include "converter/base/proto/proto_writer.h"
#include "readers/perfetto/losses.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto::cut {
namespace {

using pftrace::ClockSnapshot;
using pftrace::LegacyEvent;
using pftrace::TracePacket;
using pftrace::TrackEvent;

void set_defaults(std::string_view defaults, SequenceState& sequence) {
  using pftrace::PacketDefaults;
  using pftrace::TrackEventDefaults;
  sequence.clock = 0;
  sequence.extra_uuids.clear();
  each_field(defaults, PacketDefaults::kClockId,
             [&](const WireField& clock) { sequence.clock = static_cast<uint32_t>(clock.value); });
  const Message events(Message(defaults).bytes(PacketDefaults::kTrackEvent));
  sequence.track = events[TrackEventDefaults::kTrackUuid];
  events.each(TrackEventDefaults::kExtraUuids, [&](const WireField& field) {
    field.each_varint([&](uint64_t uuid) { add_extra_counter(sequence.extra_uuids, uuid); });
  });
}

void set_thread(const Message& thread, SequenceState& sequence) {
  using pftrace::ThreadDescriptor;
  sequence.pid = thread.as_int32(ThreadDescriptor::kPid);
  sequence.tid = thread.as_int32(ThreadDescriptor::kTid);
  if (!thread.has(ThreadDescriptor::kReferenceTimeUs)) return;
  sequence.time_us = thread.as_int(ThreadDescriptor::kReferenceTimeUs);
  sequence.thread_time_us = thread.as_int(ThreadDescriptor::kReferenceThreadTimeUs);
  sequence.resets_times = true;
}

uint64_t hash_of_name(const Message& event, const Message& legacy, SequenceState& sequence) {
  if (event.has(TrackEvent::kName)) return hash_bytes(event.bytes(TrackEvent::kName));
  const uint64_t iid = event.has(TrackEvent::kNameIid) ? event[TrackEvent::kNameIid] : legacy[LegacyEvent::kNameIid];
  const Message entry(sequence.interned(pftrace::InternedData::kEventNames, iid));
  return hash_bytes(entry.bytes(pftrace::InternedText::kText));
}

}  // namespace

std::string_view SequenceState::interned(uint32_t table, uint64_t iid) {
  const std::string_view fresh = std::string_view(definitions).substr(std::exchange(indexed, definitions.size()));
  each_field(fresh, pftrace::Trace::kPacket, [&](const WireField& packet) {
    each_field(packet.bytes, TracePacket::kInternedData, [&](const WireField& data) {
      for (WireReader in(data.bytes); in.more();) {
        const WireField entry = in.next();
        if (entry.bytes.empty()) continue;
        entries[hash_pair(entry.number, Message(entry.bytes)[1])] = {entry.bytes.data() - definitions.data(),
                                                                     entry.bytes.size()};
      }
    });
  });
  const auto found = entries.find(hash_pair(table, iid));
  return found == entries.end() ? "" : std::string_view(definitions).substr(found->second.first, found->second.second);
}

void Walker::survey(Detail detail, Visit visit) {
  visit_ = std::move(visit);
  is_survey_ = true;
  losses_ = &trace_.workspace.losses;
  PacketStream stream(trace_.input, *losses_);
  pass([&](Run& run) {
    const std::string_view bytes = stream.next_run();
    if (bytes.empty()) return false;
    run.index = trace_.runs.size();
    run.place = trace_.runs.emplace_back(RunPlace{stream.place().offset, bytes.size()});
    run.detail = detail;
    run.bytes.append(bytes);
    return true;
  });
  trace_.packets = packets_;
}

void Walker::walk(const std::function<Detail(size_t)>& detail, Visit visit) {
  visit_ = std::move(visit);
  size_t next = 0;
  pass([&](Run& run) {
    if (next == trace_.runs.size()) return false;
    run.index = next++;
    run.place = trace_.runs[run.index];
    run.detail = detail(run.index);
    return true;
  });
}

template <typename Next>
void Walker::pass(Next next) {
  OrderedJobs<Run> jobs(
      trace_.workspace.pool, trace_.workspace.budget, [this](Run& run) { decode(run); },
      [this](Run& run) { commit(run); });
  while (true) {
    Run& run = jobs.next();
    run.bytes.clear();
    if (!next(run)) break;
    const bool is_huge = run.place.size > 4 * PacketStream::kMaxRunSize;
    jobs.submit();
    if (!is_huge) continue;
    jobs.drain();
    run = Run();
  }
  jobs.drain();
}

void Walker::decode(Run& run) const {
  if (run.bytes.empty()) trace_.input.read_at(run.place.offset, run.bytes, run.place.size);
  run.packets.clear();
  run.items.clear();
  for (WireReader in(run.bytes.view()); in.more();) {
    const auto start = static_cast<uint32_t>(in.position() - run.bytes.data());
    run.packets.emplace_back(decode_packet(in.next().bytes, run.detail, run.items)).start = start;
  }
}

void Walker::commit(Run& run) {
  trace_.input.set_progress(run.place.offset);
  trace_.on_progress();
  RunPlace& place = trace_.runs[run.index];
  if (is_survey_) place.first_packet = packets_;
  UnpackedPackets unpacked(*losses_);
  Item* items = run.items.data();
  const auto take_or_unpack = [&](Packet& packet) {
    try {
      packet.number = packets_++;
      if (packet.error != nullptr) throw MalformedMessage(packet.error);
      const bool is_zlib = packet.payload_number == TracePacket::kZlibPackets;
      if (!is_zlib && packet.payload_number != TracePacket::kZstdPackets) return take(packet, place);
      found_compressed = true;
      unpacked.unpack(is_zlib ? Codec::kZlib : Codec::kZstd, packet.payload, this->place());
    } catch (const MalformedMessage& error) {
      // A later pass may look deeper than the survey did.
      const bool is_counted = !is_survey_ && trace_.has_bad_packets;
      (is_counted ? repeated_ : trace_.workspace.losses).add(kBadPacket, this->place(), 1, error.cause);
      trace_.has_bad_packets = true;
    }
  };
  for (Packet& packet : run.packets) {
    offset_ = place.offset + packet.start;
    packet.items = {std::exchange(items, items + packet.item_count), packet.item_count};
    take_or_unpack(packet);
    for (std::string_view bytes; unpacked.next(bytes);) {
      unpacked_items_.clear();
      Packet inner = decode_packet(bytes, run.detail, unpacked_items_);
      inner.items = unpacked_items_;
      take_or_unpack(inner);
    }
  }
}

void Walker::take(Packet& packet, RunPlace& place) {
  SequenceState& sequence = sequence_of(packet.sequence_id);
  sequence.earlier = sequence.definitions.size();
  sequence.resets_ticks = sequence.resets_times = false;
  if (packet.changes_state) update_state(packet, sequence);
  sequence.is_new = false;
  if (packet.needs_state && !sequence.has_state) {
    if (!keeps_stateless) return losses_->add(kNoState, this->place());
    packet.items = {};
    return visit_(packet, sequence);
  }
  set_time(packet, sequence);
  follow_payload(packet, sequence);
  if (is_survey_ && packet.payload_number == TracePacket::kFtraceEvents) {
    for (const Item& item : packet.items) {
      place.first_ns = std::min(place.first_ns, item.time_ns);
      place.last_ns = std::max(place.last_ns, item.time_ns);
    }
  }
  visit_(packet, sequence);
}

SequenceState& Walker::sequence_of(uint32_t id) {
  SequenceState& sequence = sequences_[id];
  if (sequence.generation == 0) {
    sequence.index = static_cast<uint32_t>(sequences_.size() - 1);
    sequence.generation = ++generations_;
  }
  return sequence;
}

void Walker::update_state(const Packet& packet, SequenceState& sequence) {
  if (packet.follows_loss) {
    // The service sets the flag on the first packet of every sequence.
    if (!sequence.is_new) losses_->add_named(kRecorderLost, "runs of packets", 1, place());
    sequence.has_state = false;
    sequence.time_us.reset();
  }
  if (packet.clears) {
    sequence.has_state = true;
    sequence.generation = ++generations_;
    sequence.definitions.clear();
    sequence.earlier = sequence.indexed = 0;
    sequence.entries.clear();
    sequence.totals.clear();
    set_defaults({}, sequence);
  }
  std::optional<std::string_view> defaults;
  definition_.clear();
  ProtoWriter out(definition_);
  out.message(pftrace::Trace::kPacket, [&] {
    out.number(TracePacket::kSequenceId, packet.sequence_id);
    if (packet.clears) out.number(TracePacket::kSequenceFlags, TracePacket::STATE_CLEARED);
    each_raw_field(packet.bytes, [&](const WireField& field, std::string_view raw) {
      if (field.number == TracePacket::kDefaults) defaults = field.bytes;
      if (field.number == TracePacket::kDefaults || field.number == TracePacket::kInternedData ||
          field.number == TracePacket::kPreviousDropped || field.number == TracePacket::kFirstOnSequence) {
        definition_.append(raw);
      }
    });
  });
  sequence.definitions.append(definition_.view());
  const size_t memory = unless_paged(sequence.definitions.capacity() + 64 * sequence.entries.size());
  charge_.add(static_cast<int64_t>(memory - std::exchange(sequence.charged, memory)));
  if (defaults) set_defaults(*defaults, sequence);
}

void Walker::set_time(Packet& packet, SequenceState& sequence) {
  if (!packet.has_clock) packet.clock = sequence.clock;
  if (!packet.has_timestamp || packet.payload_number == TracePacket::kClockSnapshot) return;
  packet.time_ns = clocks_.resolve(packet.clock, packet.timestamp, sequence.clocks);
  for (const SequenceClock& clock : sequence.clocks)
    packet.is_incremental |= clock.id == packet.clock && clock.is_incremental;
  if (packet.is_incremental) sequence.ticks += packet.timestamp;
}

void Walker::follow_payload(Packet& packet, SequenceState& sequence) {
  switch (packet.payload_number) {
    case TracePacket::kTrackEvent:
      return follow_track_event(packet, sequence);
    case TracePacket::kFtraceEvents:
      if (packet.lost_events) losses_->add_named(kRecorderLost, "runs of ftrace events", 1, place());
      for (Item& item : packet.items)
        item.time_ns = clocks_.implied(ClockSnapshot::BOOTTIME, saturating_add(item.stamp, packet.to_boottime_ns));
      return;
    case TracePacket::kClockSnapshot:
      clocks_.add_snapshot(packet.payload, sequence.clocks);
      has_snapshot_ = true;
      Message(packet.payload).each_message(ClockSnapshot::kClocks, [&](const Message& clock) {
        sequence.resets_ticks |= clock[pftrace::ClockReading::kIsIncremental] != 0;
      });
      found_two_incremental_clocks |= std::ranges::count(sequence.clocks, true, &SequenceClock::is_incremental) > 1;
      return;
    case TracePacket::kThreadDescriptor:
      return set_thread(Message(packet.payload), sequence);
    case TracePacket::kTrackDescriptor:
      if (const Message track(packet.payload); track.has(pftrace::TrackDescriptor::kThread))
        set_thread(Message(track.bytes(pftrace::TrackDescriptor::kThread)), sequence);
      return;
    case TracePacket::kStreamingProfile:
      return follow_samples(packet, sequence);
    case TracePacket::kPerfSample:
      if (const Message sample(packet.payload); sample.has(pftrace::PerfSample::kTimebaseCount)) {
        packet.cpu = static_cast<uint16_t>(sample[pftrace::PerfSample::kCpu]);
        const uint64_t total = sample[pftrace::PerfSample::kTimebaseCount];
        sequence.timebase_growth = total - std::exchange(sequence.timebase_totals[packet.cpu], total);
      }
      [[fallthrough]];
    default:
      for (Item& item : packet.items)
        item.time_ns = item.stamp != 0 ? clocks_.implied(packet.kind->clock, item.stamp) : packet.time_ns;
  }
}

// An item's `stamp` becomes the microseconds from which the next sample counts.
void Walker::follow_samples(Packet& packet, SequenceState& sequence) {
  int64_t time_us = sequence.time_us.value_or(0);
  for (Item& item : packet.items) {
    item.stamp = time_us = saturating_add(time_us, item.value);
    item.pid = sequence.pid;
    const int64_t ns = saturating_mul(time_us, 1000);
    if (sequence.time_us) {
      sequence.time_us = time_us;
      item.time_ns = clocks_.implied(ClockSnapshot::MONOTONIC, ns);
    } else if (packet.time_ns != kNoTime) {
      item.time_ns = saturating_add(packet.time_ns, ns);
    }
  }
}

// The `key` of an event on a track is the track's uuid.
void Walker::follow_track_event(Packet& packet, SequenceState& sequence) {
  Item& item = packet.items.front();
  item.time_ns = packet.time_ns;
  if (!packet.has_track) packet.track = sequence.track;
  item.key = packet.track;
  if (packet.track == 0 && (!packet.has_track || item.kind == 0)) {
    item.pid = sequence.pid;
    item.key = hash_pair(sequence.pid, sequence.tid);
  }
  if (packet.is_legacy) follow_legacy_event(packet, sequence);
  sequence.extra_values.clear();
  if (packet.has_values && incremental_ != nullptr && !incremental_->empty()) follow_values(packet, sequence);
}

void Walker::follow_legacy_event(Packet& packet, SequenceState& sequence) {
  Item& item = packet.items.front();
  const Message event(packet.payload);
  const auto at = [&](int64_t us) { return clocks_.implied(ClockSnapshot::MONOTONIC, saturating_mul(us, 1000)); };
  if (event.has(TrackEvent::kTimeDeltaUs)) {
    if (sequence.time_us) sequence.time_us = saturating_add(*sequence.time_us, event.as_int(TrackEvent::kTimeDeltaUs));
    item.time_ns = sequence.time_us ? at(*sequence.time_us) : kNoTime;
  } else if (event.has(TrackEvent::kTimeUs)) {
    item.time_ns = at(event.as_int(TrackEvent::kTimeUs));
  }
  sequence.thread_time_us = saturating_add(sequence.thread_time_us, event.as_int(TrackEvent::kThreadTimeDeltaUs));

  const Message legacy(event.bytes(TrackEvent::kLegacy));
  if ((legacy.has(LegacyEvent::kPid) || legacy.has(LegacyEvent::kTid)) && (!packet.has_track || item.kind == 0)) {
    item.pid = legacy.has(LegacyEvent::kPid) ? legacy.as_int32(LegacyEvent::kPid) : item.pid;
    item.key = hash_pair(item.pid != Item::kNobody ? item.pid : sequence.pid, legacy.as_int32(LegacyEvent::kTid));
  }
  packet.phase = static_cast<char>(std::min<uint64_t>(legacy[LegacyEvent::kPhase], 0x7f));
  const auto set_key = [&](Role role, uint64_t owner) {
    const uint64_t id =
        legacy[LegacyEvent::kUnscopedId] ^ legacy[LegacyEvent::kGlobalId] ^ legacy[LegacyEvent::kLocalId];
    item.role = role;
    item.key = hash_pair(hash_pair(id, owner), hash_pair(hash_of_name(event, legacy, sequence),
                                                         hash_bytes(legacy.bytes(LegacyEvent::kIdScope))));
  };
  const int32_t pid = item.pid != Item::kNobody ? item.pid : sequence.pid;
  switch (packet.phase) {
    case 'B':
    case 'E':
      item.role = packet.phase == 'B' ? Role::kBegin : Role::kEnd;
      return;
    case 'X':
      item.value = saturating_mul(legacy.as_int(LegacyEvent::kDurationUs), 1000);
      item.role = item.value < 0 ? Role::kBegin : Role::kComplete;
      return;
    case 'b':
    case 'S':
      return set_key(Role::kBegin, legacy.has(LegacyEvent::kLocalId) ? pid : 0);
    case 'e':
    case 'F':
      return set_key(Role::kEnd, legacy.has(LegacyEvent::kLocalId) ? pid : 0);
    case 'C':
      if (item.kind != TrackEvent::COUNTER) set_key(Role::kValue, pid);
      return;
    case 'M':
    case 'P':  // A chunk of V8's profile builds on all that came before.
      item.role = Role::kTimeless;
      return;
    default:
      return;
  }
}

void Walker::follow_values(const Packet& packet, SequenceState& sequence) {
  const auto add = [&](uint64_t uuid, int64_t value) {
    if (incremental_->contains(uuid)) sequence.totals[uuid] = saturating_add(sequence.totals[uuid], value);
  };
  std::vector<uint64_t> own_uuids;
  for (WireReader in(packet.payload); in.more();) {
    const WireField field = in.next();
    if (field.number == TrackEvent::kCounterValue) add(packet.track, field.as_int());
    if (field.number == TrackEvent::kExtraUuids)
      field.each_varint([&](uint64_t uuid) { add_extra_counter(own_uuids, uuid); });
    if (field.number == TrackEvent::kExtraValues)
      field.each_varint([&](uint64_t value) { sequence.extra_values.emplace_back(0, value); });
  }
  const std::span<const uint64_t> uuids = own_uuids.empty() ? std::span(sequence.extra_uuids) : std::span(own_uuids);
  for (size_t i = 0; i < std::min(uuids.size(), sequence.extra_values.size()); ++i)
    add(sequence.extra_values[i].first = uuids[i], sequence.extra_values[i].second);
}

}  // namespace traceconv::perfetto::cut
