#include "readers/ir/events.h"

#include <algorithm>

#include "converter/ir/conventions.h"
#include "readers/ir/values.h"
#include "schemas/ir_stream.h"

namespace traceconv::ir_reader {
namespace {

// A stream that 0.1.0 made from a Perfetto trace has the names of async tracks only as args.
void restore_async_track(const RecordType& type, Buffer& attributes) {
  if (type.source_name != "track_event" && type.source_name != "frame_timeline_event") return;
  const std::optional<Value> arg = find_attribute(attributes.view(), AttributeKind::kArg, kAsyncTrackArg);
  if (!arg || arg->kind != ValueKind::kString ||
      find_attribute(attributes.view(), AttributeKind::kProperty, kAsyncTrack))
    return;
  const std::string name(arg->bytes);
  add_attribute(attributes, AttributeKind::kProperty, kAsyncTrack).string(name);
}

}  // namespace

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

  const std::span<const FrameId> stack = decode_stack(in, limits.frames);
  const std::string_view fields = in.bytes(E::kFieldsFieldNumber);
  check_field_values(catalog_[row.type].fields, fields, in);
  attributes_.clear();
  decode_attributes(in, E::kAttributesFieldNumber, with_args_, attributes_);
  if (row.kind == Kind::kAsyncBegin || row.kind == Kind::kAsyncInstant)
    restore_async_track(catalog_[row.type], attributes_);
  to.add(row, {stack, in.text(E::kNameFieldNumber, "an event's name"), fields, attributes_.view()});
}

// Stacks that follow one another mostly share their root. Returns the frames of `packed` that the last one lacks.
std::string_view EventDecoder::keep_shared_root(std::string_view packed) {
  constexpr uint64_t kHighBits = 0x8080808080808080;
  const std::string_view last = std::exchange(packed_, {});
  const auto word = [](std::string_view bytes, size_t from_end) {
    return load<uint64_t>(bytes.data() + bytes.size() - from_end);
  };
  size_t shared = 0;
  depth_ = 0;
  for (const size_t most = std::min(packed.size(), last.size()); shared + 8 <= most; shared += 8) {
    if (word(packed, shared + 8) != word(last, shared + 8)) break;
    depth_ +=
        ((~word(packed, shared + 8) & kHighBits) >> 7) * 0x0101010101010101 >> 56;  // Each varint has one last byte.
  }
  if (depth_ == 0) return packed;
  // The first of those varints may have begun with other bytes.
  --depth_;
  while (static_cast<uint8_t>(packed[packed.size() - shared--]) >= 0x80) {
  }
  return packed.substr(0, packed.size() - shared);
}

std::span<const FrameId> EventDecoder::decode_stack(const Wire& in, uint32_t frame_limit) {
  constexpr int kStack = ir::Event::kStackFieldNumber;
  if (!in.has(kStack)) return {};
  leaves_.clear();
  const auto add = [&](uint64_t frame) __attribute__((always_inline)) {
    if (frame == 0) in.fail("frame 0 is not defined");
    leaves_.push_back(definitions_.frames.at(frame, frame_limit, in));
  };
  const std::string_view packed = in.repeats(kStack) ? std::string_view() : in.bytes(kStack);
  const std::string_view own = keep_shared_root(packed);
  const char* at = own.data();
  for (uint64_t frame = 0; at < own.end() && packed.end() - at >= 8 && load_short_varint(at, frame);) add(frame);
  for (ByteCursor ids(own.substr(at - own.data()), in.place()); !ids.empty();) add(ids.varint("a frame"));
  if (packed.empty()) in.for_each_number(kStack, add);
  depth_ += leaves_.size();
  if (frames_.size() < depth_) frames_.insert(frames_.begin(), 2 * depth_ - frames_.size(), FrameId::kNone);
  const std::span<FrameId> stack = std::span(frames_).last(depth_);
  std::copy(leaves_.begin(), leaves_.end(), stack.begin());
  packed_ = packed;
  return stack;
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
