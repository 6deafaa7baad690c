// Track events that carry a phase of the JSON format, and follow its rules.
#include "converter/ir/attribute_edits.h"
#include "converter/ir/conventions.h"
#include "readers/perfetto/track_events.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto {
namespace {

using pftrace::LegacyEvent;

char phase_of(const Message& legacy, uint64_t type) {
  constexpr std::string_view kPhaseOfType = "?BEiC";
  const uint64_t phase = legacy[LegacyEvent::kPhase];
  if (phase != 0) return phase > ' ' && phase < 0x7f ? static_cast<char>(phase) : '?';
  return type < kPhaseOfType.size() ? kPhaseOfType[type] : '?';
}

// For the phases whose events are tied together by an id.
std::optional<Kind> keyed_kind(char phase) {
  constexpr std::pair<char, Kind> kKinds[] = {
      {'b', Kind::kAsyncBegin},   {'S', Kind::kAsyncBegin},   {'e', Kind::kAsyncEnd},     {'F', Kind::kAsyncEnd},
      {'n', Kind::kAsyncInstant}, {'T', Kind::kAsyncInstant}, {'p', Kind::kAsyncInstant}, {'s', Kind::kFlowStart},
      {'t', Kind::kFlowStep},     {'f', Kind::kFlowEnd}};
  for (const auto& [letter, kind] : kKinds) {
    if (letter == phase) return kind;
  }
  return std::nullopt;
}

uint64_t legacy_id(const Message& legacy) {
  if (legacy.has(LegacyEvent::kLocalId)) return legacy[LegacyEvent::kLocalId];
  return legacy[legacy.has(LegacyEvent::kGlobalId) ? LegacyEvent::kGlobalId : LegacyEvent::kUnscopedId];
}

}  // namespace

void TrackEvents::read_legacy(Draft& draft, TrackEntry* track) {
  const Message legacy(*draft.legacy);
  const char phase = phase_of(legacy, draft.type);
  if (draft.type == pftrace::TrackEvent::COUNTER && track != nullptr) return add_counter(draft, *track);
  if (draft.name.empty()) draft.name = context_.look_up(*sequence_, Table::kEventNames, legacy[LegacyEvent::kNameIid]);
  add_legacy_flow_attribute(legacy);

  // Chrome writes track 0 to turn the sequence's default off, and means the sequence's thread.
  if (draft.type == 0 && draft.track_uuid == 0U) track = nullptr;
  const bool is_overridden = legacy.has(LegacyEvent::kPid) || legacy.has(LegacyEvent::kTid);
  draft.row.track = legacy_track(legacy, track);
  if (is_overridden && (!draft.track_uuid || draft.type == 0)) track = nullptr;

  if (const std::optional<Kind> kind = keyed_kind(phase)) {
    draft.row.kind = *kind;
    draft.row.value = legacy_key(legacy, draft);
    if (phase == 'f' && legacy[LegacyEvent::kBindToEnclosing] == 0) draft.row.flags = Event::kBindsToNext;
    return add_row(draft);
  }
  switch (phase) {
    case 'B':
    case 'E':
      return add_on_track(draft, phase == 'B' ? Kind::kBegin : Kind::kEnd, track);
    case 'X':
      if (legacy.has(LegacyEvent::kThreadDurationUs)) {
        add_attribute(attributes_, AttributeKind::kThreadDuration)
            .integer(saturating_mul(legacy.as_int(LegacyEvent::kThreadDurationUs), 1000));
      }
      if (legacy.as_int(LegacyEvent::kDurationUs) < 0) return add_on_track(draft, Kind::kBegin, track);
      draft.row.value = saturating_mul(legacy.as_int(LegacyEvent::kDurationUs), 1000);
      return add_on_track(draft, Kind::kComplete, track);
    case 'i':
    case 'I':
    case 'R':
      if (const uint64_t scope = legacy[LegacyEvent::kScope]; scope == LegacyEvent::GLOBAL) {
        draft.row.track = trace_.threads.global_track();
        track = nullptr;
      } else if (const ProcessId process = trace_.catalog[draft.row.track].process;
                 scope == LegacyEvent::PROCESS && process != ProcessId::kNone) {
        draft.row.track = trace_.threads.process_track(trace_.catalog[process].pid);
        track = nullptr;
      }
      return add_on_track(draft, Kind::kInstant, track);
    case 'C':
      return add_legacy_counters(draft);
    case 'P':
      return add_v8_event(legacy, draft);
    case 'M':
      return apply_legacy_metadata(draft);
    default:
      return context_.lose(kUnknownEvent, std::string("legacy phase ") + phase);
  }
}

// The thread, or else the process, that wrote the event.
TrackId TrackEvents::legacy_track(const Message& legacy, TrackEntry* entry) {
  ThreadTable& threads = trace_.threads;
  TrackId id = entry != nullptr ? tracks_.use(*entry) : sequence_->thread;
  const Track& track = trace_.catalog[id];
  const int64_t pid =
      legacy.has(LegacyEvent::kPid) ? legacy.as_int32(LegacyEvent::kPid) : trace_.catalog[track.process].pid;
  if (legacy.has(LegacyEvent::kTid) && legacy.as_int32(LegacyEvent::kTid) != -1) {
    return threads.thread(pid, legacy.as_int32(LegacyEvent::kTid));
  }
  if (legacy.has(LegacyEvent::kPid)) return threads.process_track(pid);
  if (track.process == ProcessId::kNone) return threads.global_track();
  if (track.kind == TrackKind::kThread) return id;
  return track.tid ? threads.thread(pid, *track.tid) : threads.process_track(pid);
}

uint64_t TrackEvents::legacy_key(const Message& legacy, const Draft& draft) {
  const Catalog& catalog = trace_.catalog;
  uint64_t key =
      hash_pair(hash_bytes(catalog[draft.row.type].category), hash_bytes(legacy.bytes(LegacyEvent::kIdScope)));
  // Of the older async events and of flows, those of different names are unrelated.
  const char phase = phase_of(legacy, draft.type);
  if (phase != 'b' && phase != 'e' && phase != 'n') key = hash_pair(key, hash_bytes(draft.name));
  if (legacy.has(LegacyEvent::kLocalId)) key = hash_pair(key, catalog[catalog[draft.row.track].process].pid);
  return hash_pair(key, legacy_id(legacy));
}

void TrackEvents::add_legacy_flow_attribute(const Message& legacy) {
  const uint64_t flow = legacy[LegacyEvent::kFlow];
  if (flow == 0 || !legacy.has(LegacyEvent::kBindId)) return;
  add_attribute(attributes_, flow == LegacyEvent::IN ? AttributeKind::kFlowEnd : AttributeKind::kFlow)
      .unsigned_integer(context_.flow_key(legacy[LegacyEvent::kBindId]));
}

// Each numeric argument is a series.
void TrackEvents::add_legacy_counters(const Draft& draft) {
  Event row = draft.row;
  row.kind = Kind::kCounter;
  uint8_t derived = 0;
  for (AttributeReader args(attributes_.view()); args.more();) {
    const Attribute arg = args.next();
    const ValueKind kind = arg.value.kind;
    if (arg.kind != AttributeKind::kArg || kind < ValueKind::kBool || kind > ValueKind::kDouble) continue;
    row.track =
        tracks_.named({.name = draft.name, .process = trace_.catalog[draft.row.track].process, .series = arg.key});
    row.value = arg.value.bits;
    row.flags = std::exchange(derived, Event::kDerived) | (kind == ValueKind::kDouble ? Event::kValueIsDouble : 0);
    trace_.add(row);
  }
  if (derived == 0) context_.lose(kUnknownEvent, "legacy counter without a number");
}

void TrackEvents::apply_legacy_metadata(const Draft& draft) {
  trace_.count("track_event", 1);
  const std::optional<Value> name = find_attribute(attributes_.view(), AttributeKind::kArg, "name");
  const bool has_name = name && name->kind == ValueKind::kString && !name->bytes.empty();
  const std::optional<Value> labels = find_attribute(attributes_.view(), AttributeKind::kArg, "labels");
  const bool has_labels = labels && labels->kind == ValueKind::kString;
  const std::optional<Value> index = find_attribute(attributes_.view(), AttributeKind::kArg, "sort_index");
  const bool has_index = index && (index->kind == ValueKind::kInt || index->kind == ValueKind::kUint);
  const Track& track = trace_.catalog[draft.row.track];
  if (has_name && draft.name == "thread_name" && track.kind == TrackKind::kThread) {
    tracks_.name_thread(draft.row.track, name->bytes);
  } else if (has_name && draft.name == "process_name" && track.process != ProcessId::kNone) {
    trace_.catalog.edit(track.process).name = name->bytes;
  } else if (has_labels && draft.name == "process_labels" && track.process != ProcessId::kNone) {
    set_property(trace_.catalog.edit(track.process).attributes, kProcessLabels, labels);
  } else if (has_index && draft.name == "process_sort_index" && track.process != ProcessId::kNone) {
    set_property(trace_.catalog.edit(track.process).attributes, kSortIndex, index->as_int());
  } else if (has_index && draft.name == "thread_sort_index" && track.kind == TrackKind::kThread) {
    set_property(trace_.catalog.edit(draft.row.track).attributes, kSortIndex, index->as_int());
  } else {
    context_.lose(kUnknownEvent, std::string("legacy metadata ").append(draft.name));
  }
}

void TrackEvents::add_v8_event(const Message& legacy, const Draft& draft) {
  const std::optional<Value> data = find_attribute(attributes_.view(), AttributeKind::kArg, "data");
  if ((draft.name != "Profile" && draft.name != "ProfileChunk") || !data || data->kind != ValueKind::kObject)
    return context_.lose(kUnknownEvent, "legacy phase P");
  trace_.count("track_event", 1);
  const int64_t pid = trace_.catalog[trace_.catalog[draft.row.track].process].pid;
  const std::string profile = std::to_string(pid) + " " + std::to_string(legacy_id(legacy));
  v8_events_.add(draft.name, profile, draft.row.track, draft.row.time_ns, *data);
}

void TrackEvents::finish() { v8_events_.finish(trace_.catalog.info.offset_to(Clock::kMonotonic).value_or(0)); }

}  // namespace traceconv::perfetto
