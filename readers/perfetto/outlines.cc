#include "readers/perfetto/outlines.h"

#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto {
namespace {

// False if it does not fit.
template <typename T>
bool narrow_into(T& to, uint64_t value) {
  to = static_cast<T>(value);
  return to == value;
}

// The flag of the outline's member that a field of a track event adds to or replaces.
uint8_t flag_touched_by(uint64_t number) {
  using pftrace::TrackEvent;
  if (number == TrackEvent::kCategoryIids || number == TrackEvent::kCategories) return Outline::kHasCategory;
  if (number == TrackEvent::kNameIid || number == TrackEvent::kName) return Outline::kHasName;
  return number == TrackEvent::kExtraValues ? Outline::kHasExtraValue : 0;
}

}  // namespace

void Outliner::outline(std::string_view packets, Outlines& to) {
  to.packets.clear();
  rest_.swap(to.rest);
  rest_.clear();
  for (WireReader in(packets); in.more();) {
    Outline& outline = to.packets.emplace_back();
    outline.packet_start = static_cast<uint32_t>(in.position() - packets.data());
    const std::string_view packet = in.next().bytes;
    const size_t rest_start = rest_.size();
    bool is_event = false;
    try {
      is_event = outline_packet(packet, outline);
    } catch (const MalformedMessage&) {  // Reported when it is read from its bytes.
    }
    if (!is_event) rest_.truncate(rest_start);
    outline.flags |= is_event ? Outline::kIsEvent : 0;
    outline.rest_size = static_cast<uint32_t>(rest_.size() - rest_start);
  }
  rest_.swap(to.rest);
}

bool Outliner::outline_packet(std::string_view packet, Outline& outline) {
  using pftrace::TracePacket;
  std::optional<std::string_view> event;
  for (WireReader in(packet); in.more();) {
    const uint64_t tag = in.varint();
    if (tag == varint_tag(TracePacket::kTimestamp)) {
      outline.timestamp = in.varint();
      outline.flags |= Outline::kHasTimestamp;
    } else if (tag == sized_tag(TracePacket::kTrackEvent) && !event) {
      event = in.sized();
    } else if (tag == varint_tag(TracePacket::kSequenceFlags)) {
      const uint64_t flags = in.varint();
      if ((flags & TracePacket::STATE_CLEARED) != 0) return false;
      outline.flags |= (flags & TracePacket::NEEDS_STATE) != 0 ? Outline::kNeedsState : 0;
    } else if (tag == varint_tag(TracePacket::kSequenceId)) {
      outline.sequence_id = static_cast<uint32_t>(in.varint());
    } else if (tag == varint_tag(TracePacket::kTrustedUid) || tag == varint_tag(TracePacket::kTrustedPid)) {
      in.varint();
    } else if (tag != varint_tag(TracePacket::kClockId) || !narrow_into(outline.clock, in.varint()) ||
               outline.clock == 0) {
      return false;
    }
  }
  return event && outline_event(*event, outline);
}

// The outline's members are applied before the rest, so a field becomes one only if it is the first of its kind.
bool Outliner::outline_event(std::string_view event, Outline& outline) {
  using pftrace::TrackEvent;
  uint8_t touched = 0;
  bool has_rest = false;
  const auto is_first = [&](Outline::Flag flag) {
    if ((touched & flag) != 0) return false;
    touched |= flag;
    outline.flags |= flag;
    return true;
  };
  for (WireReader in(event); in.more();) {
    const char* const start = in.position();
    const uint64_t tag = in.varint();
    if (tag == varint_tag(TrackEvent::kType)) {
      // Where no output shows arguments, they are still kept for as long as the type is not known.
      if (!narrow_into(outline.type, in.varint()) || (has_rest && !wants_args_)) return false;
    } else if (tag == varint_tag(TrackEvent::kExtraValues) && is_first(Outline::kHasExtraValue)) {
      outline.extra_value = in.varint();
    } else if (tag == varint_tag(TrackEvent::kCategoryIids) && is_first(Outline::kHasCategory)) {
      if (!narrow_into(outline.category_iid, in.varint())) return false;
    } else if (tag == varint_tag(TrackEvent::kNameIid) && is_first(Outline::kHasName)) {
      if (!narrow_into(outline.name_iid, in.varint())) return false;
    } else if (tag == varint_tag(TrackEvent::kTrackUuid)) {
      outline.track_uuid = in.varint();
      outline.flags |= Outline::kHasTrack;
    } else {
      const WireField field = in.field_of(tag);
      has_rest = true;
      touched |= flag_touched_by(field.number);
      const bool is_unwanted = !wants_args_ && outline.type != 0;
      if (tag == sized_tag(TrackEvent::kAnnotations) && (is_unwanted || add_annotation(field.bytes))) continue;
      const bool has_flows = field.number == TrackEvent::kFlowIds || field.number == TrackEvent::kEndingFlowIds;
      has_flows ? add_flows(field) : add_field({start, in.position()});
    }
  }
  return true;
}

bool Outliner::add_annotation(std::string_view annotation) {
  const size_t start = rest_.size();
  rest_.extend(sizeof(RestItem));
  needs_state_ = false;
  const std::optional<uint64_t> name_iid = annotations_.add_but_interned_name(annotation);
  RestItem item{name_iid ? RestItem::Form::kValue : RestItem::Form::kArg, 0,
                static_cast<uint32_t>(rest_.size() - start - sizeof(RestItem))};
  if (needs_state_ || !narrow_into(item.name_iid, name_iid.value_or(0))) {
    rest_.truncate(start);
    return false;
  }
  store(rest_.data() + start, item);
  return true;
}

// Only the host's packets are outlined, and its ids are its keys.
void Outliner::add_flows(const WireField& field) {
  const auto kind = field.number == pftrace::TrackEvent::kFlowIds ? AttributeKind::kFlow : AttributeKind::kFlowEnd;
  const size_t start = rest_.size();
  rest_.extend(sizeof(RestItem));
  field.each_fixed<uint64_t>([&](uint64_t id) { add_attribute(rest_, kind).unsigned_integer(id); });
  store(rest_.data() + start,
        RestItem{RestItem::Form::kArg, 0, static_cast<uint32_t>(rest_.size() - start - sizeof(RestItem))});
}

void Outliner::add_field(std::string_view field) {
  rest_.put(RestItem{RestItem::Form::kField, 0, static_cast<uint32_t>(field.size())});
  rest_.append(field);
}

}  // namespace traceconv::perfetto
