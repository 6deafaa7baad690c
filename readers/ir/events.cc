#include "readers/ir/events.h"

#include "readers/ir/values.h"
#include "schemas/ir_stream.h"

namespace traceconv::ir_reader {

void EventDecoder::decode(const Wire& in, const IdLimits& limits, Chunk& to) {
  using E = ir::Event;
  Event row;
  row.kind = in.up_to(E::kKindFieldNumber, Kind::kWakeup, "an event's kind");
  row.time_ns = in.signed_number(E::kTimeNsFieldNumber);
  row.type = definitions_.types.at(in.number(E::kTypeFieldNumber), limits.types, in);
  row.track = definitions_.tracks.at(in.number(E::kTrackFieldNumber), limits.tracks, in);
  if (row.type == TypeId::kNone || row.track == TrackId::kNone) in.fail("an event lacks its type or its track");
  if ((row.kind == Kind::kCounter) != (catalog_[row.track].kind == TrackKind::kCounter))
    in.fail("counters, and nothing else, go on counter tracks");
  if (in.has(E::kCpuFieldNumber)) row.cpu = in.up_to(E::kCpuFieldNumber, uint16_t{Event::kNoCpu - 1}, "an event's CPU");
  if (in.flag(E::kBindsToNextFieldNumber)) row.flags |= Event::kBindsToNext;
  if (in.flag(E::kDerivedFieldNumber)) row.flags |= Event::kDerived;
  if (in.flag(E::kSummaryFieldNumber)) row.flags |= Event::kSummary;
  decode_value(in, limits, row);

  stack_.clear();
  in.for_each_number(E::kStackFieldNumber, [&](uint64_t frame) {
    if (frame == 0) in.fail("frame 0 is not defined");
    stack_.push_back(definitions_.frames.at(frame, limits.frames, in));
  });
  const std::string_view fields = in.bytes(E::kFieldsFieldNumber);
  check_field_values(catalog_[row.type].fields, fields, in);
  attributes_.clear();
  decode_attributes(in, E::kAttributesFieldNumber, with_args_, attributes_);
  to.add(row, {stack_, in.text(E::kNameFieldNumber, "an event's name"), fields, attributes_.view()});
}

void EventDecoder::decode_value(const Wire& in, const IdLimits& limits, Event& row) const {
  using E = ir::Event;
  if (row.kind == Kind::kSwitch || row.kind == Kind::kWakeup) {
    row.value = decode_scheduling(in.message(E::kSchedulingFieldNumber), limits, row);
  } else if (row.kind >= Kind::kAsyncBegin && row.kind <= Kind::kFlowEnd) {
    row.value = in.number(E::kKeyFieldNumber);
  } else if (row.kind == Kind::kCounter && in.has(E::kRealValueFieldNumber)) {
    row.value = in.number(E::kRealValueFieldNumber);
    row.flags |= Event::kValueIsDouble;
  } else if (in.has(E::kValueFieldNumber) && row.kind != Kind::kBegin && row.kind != Kind::kEnd) {
    row.value = in.signed_number(E::kValueFieldNumber);
    if (row.kind == Kind::kSample || row.kind == Kind::kInstant) row.flags |= Event::kHasValue;
    if (row.kind == Kind::kComplete && row.signed_value() < 0) in.fail("a slice has a negative duration");
  }
}

uint64_t EventDecoder::decode_scheduling(const Wire& in, const IdLimits& limits, const Event& row) const {
  using S = ir::Scheduling;
  const TrackId other = definitions_.tracks.at(in.number(S::kOtherTrackFieldNumber), limits.tracks, in);
  const auto is_thread = [&](TrackId track) { return catalog_[track].kind == TrackKind::kThread; };
  const bool only_enters = in.flag(S::kOnlyEntersFieldNumber);
  const bool needs_other = row.kind == Kind::kWakeup || only_enters || other != TrackId::kNone;
  if (!is_thread(row.track) || (needs_other && !is_thread(other)))
    in.fail("a switch or a wakeup names a track that is no thread");
  if (row.kind == Kind::kWakeup) {
    return std::bit_cast<uint64_t>(Wakeup{other,
                                          in.up_to(S::kTargetCpuFieldNumber, uint16_t{UINT16_MAX}, "a target CPU"),
                                          in.up_to(S::kOtherPriorityFieldNumber, uint16_t{UINT16_MAX}, "a priority")});
  }
  return std::bit_cast<uint64_t>(
      Switch{other, in.up_to(S::kStateFieldNumber, ThreadState::kCreated, "a thread's state"),
             in.up_to(S::kPriorityFieldNumber, uint8_t{UINT8_MAX}, "a priority"),
             in.up_to(S::kOtherPriorityFieldNumber, uint8_t{UINT8_MAX}, "a priority"), !only_enters});
}

}  // namespace traceconv::ir_reader
