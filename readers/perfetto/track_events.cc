#include "readers/perfetto/track_events.h"

#include "converter/base/text/text.h"
#include "converter/ir/conventions.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto {
namespace {

using pftrace::TrackEvent;

constexpr size_t kMaxMetadataSize = 4 << 20;

}  // namespace

void TrackEvents::read(std::string_view track_event, int64_t packet_time_ns, Sequence& sequence) {
  start_event(sequence);
  Draft draft(packet_time_ns);
  read_fields(track_event, draft);
  finish_event(draft);
}

void TrackEvents::read(const Outline& outline, std::string_view rest, int64_t packet_time_ns, Sequence& sequence) {
  start_event(sequence);
  Draft draft(packet_time_ns);
  draft.type = outline.type;
  if (outline.has(Outline::kHasCategory)) add_interned_category(draft, outline.category_iid);
  if (outline.has(Outline::kHasName)) draft.name = context_.look_up(sequence, Table::kEventNames, outline.name_iid);
  if (outline.has(Outline::kHasTrack)) draft.track_uuid = outline.track_uuid;
  if (outline.has(Outline::kHasExtraValue)) integers_.values.push_back(outline.extra_value);
  read_rest(rest, draft);
  finish_event(draft);
}

[[gnu::always_inline]] inline void TrackEvents::read_rest(std::string_view rest, Draft& draft) {
  while (!rest.empty()) {
    const auto item = load<RestItem>(rest.data());
    const std::string_view bytes(rest.data() + sizeof item, item.size);
    rest.remove_prefix(sizeof item + item.size);
    if (item.form == RestItem::Form::kField) {
      read_fields(bytes, draft);
      continue;
    }
    const bool has_key = item.form == RestItem::Form::kValue;
    const std::string_view key = has_key ? context_.look_up(*sequence_, Table::kAnnotationNames, item.name_iid) : "";
    char* at = attributes_.room(1 + kMaxVarintSize + key.size() + bytes.size());
    if (has_key) at = store_short(store_varint(store(at, AttributeKind::kArg), key.size()), key);
    attributes_.advance_to(store_short(at, bytes));
    check_size(attributes_);
  }
}

[[gnu::always_inline]] inline void TrackEvents::start_event(Sequence& sequence) {
  sequence_ = &sequence;
  attributes_.clear();
  integers_.clear();
  doubles_.clear();
}

[[gnu::always_inline]] inline void TrackEvents::finish_event(Draft& draft) {
  if (draft.row.time_ns == kNoTime) return context_.lose(kNoClock);
  const IncrementalState& state = sequence_->state;
  draft.row.type = type_of(draft);
  TrackEntry* track = track_of(draft);
  if (!integers_.values.empty()) add_extras(integers_, state.extra_uuids, false, draft.row);
  if (!doubles_.values.empty()) add_extras(doubles_, state.extra_double_uuids, true, draft.row);
  if (draft.legacy) return read_legacy(draft, track);
  switch (draft.type) {
    case TrackEvent::BEGIN:
      return add_on_track(draft, Kind::kBegin, track);
    case TrackEvent::END:
      return add_on_track(draft, Kind::kEnd, track);
    case TrackEvent::INSTANT:
      return add_on_track(draft, Kind::kInstant, track);
    case TrackEvent::COUNTER:
      return track != nullptr ? add_counter(draft, *track) : context_.lose(kMissingDefinition, "counter track");
    case TrackEvent::STATE:  // A state lasts until the next one on its track, and is kept as the moment of change.
      return add_on_track(draft, Kind::kInstant, track);
    default:
      return context_.lose_numbered(kUnknownEvent, "track event type", draft.type);
  }
}

[[gnu::noinline]] void TrackEvents::read_fields(std::string_view track_event, Draft& draft) {
  for (WireReader in(track_event); in.more();) {
    const uint64_t tag = in.varint();
    if (tag == varint_tag(TrackEvent::kType)) {
      draft.type = in.varint();
    } else if (tag == varint_tag(TrackEvent::kExtraValues)) {
      add_extra_counter(integers_.values, in.varint());
    } else if (tag == varint_tag(TrackEvent::kCategoryIids)) {
      add_interned_category(draft, in.varint());
    } else if (tag == varint_tag(TrackEvent::kNameIid)) {
      draft.name = context_.look_up(*sequence_, Table::kEventNames, in.varint());
    } else if (tag == varint_tag(TrackEvent::kTrackUuid)) {
      draft.track_uuid = in.varint();
    } else if (tag == sized_tag(TrackEvent::kAnnotations)) {
      const std::string_view annotation = in.sized();
      if (wants_args(draft)) args_.add_annotation(annotation, *sequence_);
    } else {
      read_rare_field(in.field_of(tag), draft);
    }
  }
}

[[gnu::always_inline]] inline void TrackEvents::add_interned_category(Draft& draft, uint64_t iid) {
  InternedData& interned = sequence_->state.interned;
  draft.category_entry = interned.find(Table::kCategories, iid);
  if (draft.category_entry == nullptr) context_.lose(kMissingDefinition, "interned data");
  add_category(draft, draft.category_entry != nullptr ? interned[*draft.category_entry] : std::string_view());
}

[[gnu::noinline]] void TrackEvents::read_rare_field(const WireField& field, Draft& draft) {
  const auto set_time = [&](std::optional<int64_t> time_us) {
    draft.row.time_ns =
        time_us ? context_.clocks.implied(pftrace::ClockSnapshot::MONOTONIC, saturating_mul(*time_us, 1000)) : kNoTime;
  };
  const auto set_thread_time = [&](int64_t time_us) {
    add_attribute(attributes_, AttributeKind::kThreadTime).integer(saturating_mul(time_us, 1000));
  };
  switch (field.number) {
    case TrackEvent::kCategoryIids:
      return field.each_varint([&](uint64_t iid) { add_interned_category(draft, iid); });
    case TrackEvent::kExtraValues:
      return field.each_varint([&](uint64_t value) { add_extra_counter(integers_.values, value); });
    case TrackEvent::kFlowIds:
    case TrackEvent::kEndingFlowIds: {
      const auto kind = field.number == TrackEvent::kFlowIds ? AttributeKind::kFlow : AttributeKind::kFlowEnd;
      return field.each_fixed<uint64_t>(
          [&](uint64_t id) { add_attribute(attributes_, kind).unsigned_integer(context_.flow_key(id)); });
    }
    case TrackEvent::kName:
      draft.name = as_utf8(field.bytes, repaired_name_);
      return;
    case TrackEvent::kCategories:
      return add_category(draft, field.bytes);
    case TrackEvent::kLegacy:
      draft.legacy = field.bytes;
      return;
    case TrackEvent::kCounterValue:
    case TrackEvent::kDoubleCounterValue:
      draft.counter_value = field.value;
      draft.counter_is_double = field.number == TrackEvent::kDoubleCounterValue;
      return;
    case TrackEvent::kExtraUuids:
      return field.each_varint([&](uint64_t uuid) { add_extra_counter(integers_.uuids, uuid); });
    case TrackEvent::kExtraDoubleUuids:
      return field.each_varint([&](uint64_t uuid) { add_extra_counter(doubles_.uuids, uuid); });
    case TrackEvent::kExtraDoubleValues:
      return field.each_fixed<uint64_t>([&](uint64_t bits) { add_extra_counter(doubles_.values, bits); });
    case TrackEvent::kOldFlowIds:
    case TrackEvent::kOldEndingFlowIds: {
      const auto kind = field.number == TrackEvent::kOldFlowIds ? AttributeKind::kFlow : AttributeKind::kFlowEnd;
      return field.each_varint(
          [&](uint64_t id) { add_attribute(attributes_, kind).unsigned_integer(context_.flow_key(id)); });
    }
    case TrackEvent::kTimeDeltaUs:
      if (sequence_->time_us) sequence_->time_us = saturating_add(*sequence_->time_us, field.as_int());
      return set_time(sequence_->time_us);
    case TrackEvent::kTimeUs:
      return set_time(field.as_int());
    case TrackEvent::kThreadTimeDeltaUs:
      return set_thread_time(sequence_->thread_time_us = saturating_add(sequence_->thread_time_us, field.as_int()));
    case TrackEvent::kThreadTimeUs:
      return set_thread_time(field.as_int());
    case TrackEvent::kCallstack:
      draft.stack = stacks_.of_inline_callstack(field.bytes);
      return;
    case TrackEvent::kCallstackIid:
      draft.stack = stacks_.of_callstack(*sequence_, field.value);
      return;
    default:
      if (wants_args(draft)) args_.add(field, *sequence_);
  }
}

[[gnu::always_inline]] inline void TrackEvents::add_category(Draft& draft, std::string_view category) {
  if (++draft.category_count == 1) {
    draft.category = category;
    return;
  }
  if (draft.category_count == 2) categories_ = draft.category;
  if (categories_.size() > kMaxNameSize) throw MalformedMessage("an event's categories take more than 64 KiB");
  categories_.append(",").append(category);
}

// There is a type for each list of categories.
[[gnu::always_inline]] inline TypeId TrackEvents::type_of(const Draft& draft) {
  InternedData::Entry* entry = draft.category_count == 1 ? draft.category_entry : nullptr;
  if (entry != nullptr && entry->resolved != 0) return static_cast<TypeId>(entry->resolved);
  if (draft.category_count == 0 && plain_type_ != TypeId::kNone) return plain_type_;
  return look_up_type(draft, entry);
}

[[gnu::noinline]] TypeId TrackEvents::look_up_type(const Draft& draft, InternedData::Entry* entry) {
  const std::string_view category = draft.category_count > 1 ? categories_ : draft.category;
  const StringIndex::Entry key = type_keys_.add(category);
  if (key.is_new) {
    types_.push_back(
        trace_.catalog.intern(RecordType{.category = repair_utf8(category), .source_name = "track_event"}));
  }
  if (entry != nullptr) entry->resolved = index_of(types_[key.index]);
  if (draft.category_count == 0) plain_type_ = types_[key.index];
  return types_[key.index];
}

// Null if neither the event nor its sequence names a track.
[[gnu::always_inline]] inline TrackEntry* TrackEvents::track_of(const Draft& draft) {
  if (draft.track_uuid) return &tracks_.find(*draft.track_uuid);
  IncrementalState& state = sequence_->state;
  if (state.track == nullptr && state.track_uuid != 0) state.track = &tracks_.find(state.track_uuid);
  return state.track;
}

// Thread time becomes an attribute of the event, and any other counter a row of its own.
[[gnu::always_inline]] inline void TrackEvents::add_extras(const Extras& extras,
                                                           std::span<const uint64_t> default_uuids, bool are_doubles,
                                                           const Event& carrier) {
  const std::span<const uint64_t> uuids = extras.uuids.empty() ? default_uuids : std::span(extras.uuids);
  if (extras.values.size() > uuids.size()) return context_.lose(kMissingDefinition, "counter track");
  for (size_t i = 0; i < extras.values.size(); ++i) {
    TrackEntry*& last = sequence_->state.last_counter;
    if (last == nullptr || last->uuid != uuids[i]) last = &tracks_.find(uuids[i]);
    TrackEntry& counter = *last;
    bool is_double = are_doubles;
    const uint64_t bits = counter_bits(counter, extras.values[i], is_double);
    if (counter.is_thread_time && !is_double) {
      add_attribute(attributes_, AttributeKind::kThreadTime).integer(static_cast<int64_t>(bits));
    } else if (const TrackId track = tracks_.use(counter, true); trace_.catalog[track].kind == TrackKind::kCounter) {
      const auto flags = static_cast<uint8_t>(Event::kDerived | (is_double ? Event::kValueIsDouble : 0));
      trace_.add({carrier.time_ns, bits, carrier.type, track, Event::kNoCpu, Kind::kCounter, flags});
    } else {
      context_.lose(kMissingDefinition, "counter track");
    }
  }
}

// Scales a counter's value, and adds it up if the counter is incremental. A total that has once taken a double stays
// one.
[[gnu::always_inline]] inline uint64_t TrackEvents::counter_bits(const TrackEntry& counter, uint64_t bits,
                                                                 bool& is_double) {
  CounterTotal alone;
  CounterTotal& total = counter.is_incremental ? sequence_->state.total_of(counter.uuid) : alone;
  if (is_double) {
    const double scaled = std::bit_cast<double>(bits) * static_cast<double>(counter.multiplier);
    total.real = total.real ? *total.real + scaled : scaled;
  } else {
    total.whole = saturating_add(total.whole, saturating_mul(static_cast<int64_t>(bits), counter.multiplier));
  }
  is_double = total.real.has_value();
  if (!is_double) return static_cast<uint64_t>(total.whole);
  return std::bit_cast<uint64_t>(*total.real + static_cast<double>(total.whole));
}

[[gnu::noinline]] void TrackEvents::add_counter(Draft& draft, TrackEntry& track) {
  draft.row.track = tracks_.use(track, true);
  if (trace_.catalog[draft.row.track].kind != TrackKind::kCounter) {
    return context_.lose(kMissingDefinition, "counter track");
  }
  if (trace_.catalog[draft.row.track].name.empty()) trace_.catalog.edit(draft.row.track).name = draft.name;
  bool is_double = draft.counter_is_double;
  draft.row.kind = Kind::kCounter;
  draft.row.value = counter_bits(track, draft.counter_value, is_double);
  draft.row.flags = is_double ? Event::kValueIsDouble : 0;
  draft.name = {};
  add_row(draft);
}

void TrackEvents::add_on_track(Draft& draft, Kind kind, TrackEntry* track) {
  draft.row.kind = kind;
  if (track == nullptr) {
    if (draft.row.track == TrackId::kNone) draft.row.track = sequence_->thread;
    if (draft.row.track == TrackId::kNone) draft.row.track = trace_.threads.global_track();
    return add_row(draft);
  }
  draft.row.track = tracks_.use(*track);
  if (track->role == TrackEntry::Role::kCounter) return context_.lose(kUnknownEvent, "slice on a counter track");
  if (track->is_async && kind != Kind::kComplete) {
    draft.row.kind = kind == Kind::kBegin ? Kind::kAsyncBegin
                     : kind == Kind::kEnd ? Kind::kAsyncEnd
                                          : Kind::kAsyncInstant;
    draft.row.value = track->uuid;
    const std::string_view lane = trace_.catalog[track->name];
    if (trace_.wants_args && kind != Kind::kEnd && !lane.empty() && lane != draft.name)
      add_async_track(attributes_, lane);
  }
  add_row(draft);
}

// Field by field: the fields have just been stored, and a wider load would have to wait for them.
[[gnu::noinline, gnu::flatten]] void TrackEvents::add_row(const Draft& draft) {
  const Event& row = draft.row;
  trace_.add({row.time_ns, row.value, row.type, row.track, row.cpu, row.kind, row.flags},
             {.stack = draft.stack, .name = draft.name, .attributes = attributes_.view()});
}

void TrackEvents::read_metadata(const Message& entry) {
  using pftrace::ChromeMetadata;
  std::string& all = trace_.catalog.info.attributes;
  if (all.size() > kMaxMetadataSize) return context_.lose(kUnknownPayload, "metadata beyond 4 MiB");
  attributes_.clear();
  ValueWriter out = add_arg(attributes_, repair_utf8(entry.bytes(ChromeMetadata::kName)));
  if (entry.has(ChromeMetadata::kBoolValue)) {
    out.boolean(entry[ChromeMetadata::kBoolValue] != 0);
  } else if (entry.has(ChromeMetadata::kIntValue)) {
    out.integer(entry.as_int(ChromeMetadata::kIntValue));
  } else if (entry.has(ChromeMetadata::kJsonValue)) {
    args_.write_json(entry.bytes(ChromeMetadata::kJsonValue));
  } else {
    write_text(out, entry.bytes(ChromeMetadata::kStringValue));
  }
  all.append(attributes_.view());
}

}  // namespace traceconv::perfetto
