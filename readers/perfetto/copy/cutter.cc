#include "readers/perfetto/copy/cutter.h"

#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto::cut {

bool Cutter::needs(const RunPlace& run, uint64_t end) const {
  if (run.first_ns < end_ns_ && run.last_ns >= start_ns_) return true;
  const auto move =
      std::ranges::lower_bound(plan_.moves, Packet{.number = run.first_packet}.first_id(), {}, &Timed::id);
  return move != plan_.moves.end() && move->id < Packet{.number = end}.first_id();
}

void Cutter::visit(const Packet& packet, SequenceState& sequence) {
  if (packet.kind->form > PayloadKind::Form::kDefinition) return add_events(packet, sequence);
  if (packet.payload_number != 0) add_definition(packet, sequence);
}

void Cutter::add_definition(const Packet& packet, SequenceState& sequence) {
  // From this event the trace processor concludes that earlier times are over, which moved events would belie.
  constexpr uint32_t kBuffersWereRead = 4;
  if (packet.payload_number == kServiceEventPayload && Message(packet.payload).has(kBuffersWereRead)) return;
  const std::optional<std::string_view> payload = choice_ != nullptr ? choice_->trim(packet, trimmed_) : packet.payload;
  if (!payload) return;
  if (packet.payload_number == pftrace::TracePacket::kTrackDescriptor && !sequence.resets_times)
    return add_track(packet, sequence);
  part_.add_definition(packet, sequence, *payload);
}

// Chrome has a track for each async operation, and describes its tracks again and again.
void Cutter::add_track(const Packet& packet, SequenceState& sequence) {
  using pftrace::TrackDescriptor;
  const Message track(packet.payload);
  const uint64_t uuid = track[TrackDescriptor::kUuid];
  const bool is_needed = uuid == 0 || track.has(TrackDescriptor::kThread) || track.has(TrackDescriptor::kProcess) ||
                         track.has(TrackDescriptor::kCounter) || plan_.tracks.contains(uuid) ||
                         survey_.parents.contains(uuid);
  if (!is_needed) return;
  if (const uint64_t hash = hash_bytes(packet.payload); std::exchange(described_[uuid], hash) != hash)
    part_.add_definition(packet, sequence, packet.payload);
  if (track.has(TrackDescriptor::kThread)) part_.tie_to_thread(sequence, packet.payload);
}

void Cutter::add_events(const Packet& packet, SequenceState& sequence) {
  const std::vector<Timed>& all = plan_.moves;
  while (next_move_ < all.size() && all[next_move_].id < packet.first_id()) ++next_move_;
  const size_t first_move = next_move_;
  while (next_move_ < all.size() && all[next_move_].id < packet.first_id() + 2 * packet.items.size()) ++next_move_;
  const std::span<const Timed> moves(all.data() + first_move, next_move_ - first_move);

  inside_.clear();
  for (const Item& item : packet.items) {
    const bool is_inside = item.time_ns >= start_ns_ && item.time_ns < end_ns_;
    if ((!is_inside && item.role != Role::kTimeless) || item.time_ns == kNoTime) continue;
    if (choice_ != nullptr && !choice_->keeps(packet, item)) continue;
    counted_ += is_counted_by_survey(packet, item) ? 1 : 0;
    if (item.role != Role::kComplete || moves.empty()) inside_.push_back(&item);
  }
  if (inside_.empty() && moves.empty() && !packet.defines) return;
  if (packet.payload_number == pftrace::TracePacket::kFtraceEvents) start_scheduling();
  if (packet.payload_number == pftrace::TracePacket::kPowerRails && inside_.empty() && !packet.items.empty()) {
    // The trace processor wants a reading beside the rails' names. This one comes before all that are moved.
    const Item& first = packet.items.front();
    const int64_t earliest_ns = saturating_sub(start_ns_, static_cast<int64_t>(all.size()) + 1);
    if (moves.empty()) part_.add_moved(packet, sequence, first, std::clamp(first.time_ns, earliest_ns, end_ns_));
  } else if (!inside_.empty() || packet.defines) {
    part_.add_items(packet, sequence, inside_);
  }
  if (!moves.empty()) add_moved(packet, sequence, moves);
}

void Cutter::add_moved(const Packet& packet, SequenceState& sequence, std::span<const Timed> moves) {
  if (const Item& slice = packet.items.front(); slice.role == Role::kComplete) {
    const bool moves_begin = moves.front().id == packet.first_id();
    const bool moves_end = moves.back().id != packet.first_id();
    part_.add_moved(packet, sequence, slice, moves_begin ? moves.front().time_ns : slice.time_ns, 'B');
    return part_.add_moved(packet, sequence, slice,
                           moves_end ? moves.back().time_ns : saturating_add(slice.time_ns, slice.value), 'E');
  }
  for (const Timed& move : moves)
    part_.add_moved(packet, sequence, packet.items[(move.id - packet.first_id()) / 2], move.time_ns);
}

// As late as can be, so that the clock snapshots are before it.
void Cutter::start_scheduling() {
  if (std::exchange(has_scheduling_, true)) return;
  for (const std::string& packet : plan_.scheduling.first) part_.add_bytes(packet);
}

uint64_t Cutter::finish() {
  start_scheduling();
  for (const std::string& packet : plan_.scheduling.last) part_.add_bytes(packet);
  part_.flush();
  return counted_;
}

}  // namespace traceconv::perfetto::cut
