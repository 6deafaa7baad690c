#include "readers/chrome_json/event_decoder.h"

#include "readers/chrome_json/counter_rows.h"
#include "readers/chrome_json/losses.h"
#include "readers/chrome_json/notices.h"
#include "readers/common/json/values.h"
#include "schemas/chrome_json.h"

namespace traceconv::chrome_json {
namespace {

constexpr std::string_view kClangTotal = "Total ";

bool is_profile_event(std::string_view name) {
  return name == "Profile" || name == "ProfileChunk" || name == "CpuProfile";
}

// Some tracers write what they measure at a time as metadata.
bool is_measurement(const EventFields& keys) {
  return keys.time_ns.value_or(0) != 0 && keys.args != nullptr && keys.category != "__metadata" &&
         !keys.name.starts_with("process_") && !keys.name.starts_with("thread_");
}

bool is_clang_total(PresentEvent& event) {
  return event.keys.name.starts_with(kClangTotal) && json::member(event.args(), "avg ms").kind != ValueKind::kNull;
}

// Whether more may be done with its args than to copy them.
bool looks_at_args(const EventFields& keys) {
  const char phase = keys.phase.front();
  if (phase == 'X') return keys.name.starts_with(kClangTotal);
  return phase == 'C' || phase == 'M' || phase == 'P' || keys.name == "CpuProfile";
}

}  // namespace

EventDecoder::EventDecoder(TraceBuilder& trace, std::string_view file, ListKind list)
    : file_(file), list_(list), types_(trace.catalog), event_(trace.catalog, trace.wants_args) {
  // Outputs with args may show types too, and --event matches a type's name more loosely than an event's.
  if (!trace.wants_args && trace.options.events.empty()) named_types_.emplace(trace.catalog);
}

void EventDecoder::begin(Window& window) {
  window_ = &window;
  tracks_.begin(window);
}

void EventDecoder::decode(json::Tokens& in) {
  start_ = in.position();
  event_.read(in);
  if (window_->ends_in_damage) [[unlikely]] {
    if (list_ == ListKind::kEvents ? event_.keys.phase.empty() : !event_.keys.time_ns) return;
    window_->ends_in_damage = false;
  }
  if (event_.keys.is_empty) return;

  const json::Tokens::Mark end = in.mark();
  list_ == ListKind::kEvents ? add_event() : add_sample();
  if (in.mark() != end) in.seek(end);
  report_repairs();
}

// The commonest event by far, without the questions that add_event() asks of others.
[[gnu::always_inline]] inline void EventDecoder::add_plain_complete(int64_t time_ns, int64_t duration_ns) {
  EventFields& keys = event_.keys;
  const TypeId named = named_types_ ? named_types_->find(keys.name, keys.category) : TypeId::kNone;
  if (named != TypeId::kNone) keys.name = {};
  event_.add_row({.time_ns = time_ns,
                  .value = static_cast<uint64_t>(duration_ns),
                  .type = named != TypeId::kNone ? named : types_.find(keys.phase, keys.category),
                  .track = tracks_.thread(keys.pid, keys.tid),
                  .kind = Kind::kComplete},
                 *window_);
}

const char* EventDecoder::decode_plain(const char* start) {
  const char* end = event_.read_plain(start);
  const EventFields& keys = event_.keys;
  if (end == nullptr || keys.phase.empty() || !keys.time_ns || looks_at_args(keys)) return nullptr;
  start_ = start;
  const int64_t duration_ns = keys.duration_ns.value_or(-1);
  keys.phase.front() == 'X' && duration_ns >= 0 ? add_plain_complete(*keys.time_ns, duration_ns) : add_event();
  report_repairs();
  return end;
}

inline void EventDecoder::report_repairs() {
  if (const json::Repairs repairs = event_.take_repairs(); repairs.bits != 0) [[unlikely]]
    repairs.report(kRepairLosses, window_->losses, place());
}

void EventDecoder::report_hollow() {
  const EventFields& keys = event_.keys;
  if (event_.wants_args || keys.phase.empty() || looks_at_args(keys)) window_->losses.add(kTooManyValues, place());
}

void EventDecoder::add_event() {
  if (event_.keys.phase.empty()) return window_->losses.add(kNoPhase, place());
  const char phase = event_.keys.phase.size() == 1 ? event_.keys.phase.front() : '?';
  if (phase == 'M' && !is_measurement(event_.keys)) {
    ++window_->rowless["M"];
    return add_metadata_notice(event_, window_->notices);
  }
  if (!event_.keys.time_ns) return skip_event(kBadTime);

  Event row{.time_ns = *event_.keys.time_ns, .type = types_.find(event_.keys.phase, event_.keys.category)};
  switch (phase) {
    case 'X':
      return add_complete(row);
    case 'B':
      return add_on_thread(row, Kind::kBegin);
    case 'E':
      return add_on_thread(row, Kind::kEnd);
    case 'i':
    case 'I':
    case 'R':
      return add_instant(row);
    case 'C':
      if (!add_counter_rows(event_, row, tracks_, *window_)) add_record(row);
      return;
    case 'b':
      return add_async(row, Kind::kAsyncBegin);
    case 'n':
      return add_async(row, Kind::kAsyncInstant);
    case 'e':
      return add_async(row, Kind::kAsyncEnd);
    case 'S':
      return add_legacy_async(row, Kind::kAsyncBegin);
    case 'T':
    case 'p':
      return add_legacy_async(row, Kind::kAsyncInstant);
    case 'F':
      return add_legacy_async(row, Kind::kAsyncEnd);
    case 's':
      return add_flow(row, Kind::kFlowStart);
    case 't':
      return add_flow(row, Kind::kFlowStep);
    case 'f':
      return add_flow(row, Kind::kFlowEnd);
    case 'P':
      if (event_.keys.has(RareKey::kFrame) || event_.keys.has(RareKey::kStack)) return add_sample();
      if (is_profile_event(event_.keys.name)) add_profile_notice(event_, row.time_ns, window_->notices);
      [[fallthrough]];
    default:
      return add_record(row);
  }
}

void EventDecoder::skip_event(const LossKind& why) {
  window_->losses.add(why, place());
  if (list_ == ListKind::kEvents) ++window_->rowless[std::string(event_.keys.phase)];
}

void EventDecoder::add_complete(Event& row) {
  if (event_.keys.duration_ns.value_or(-1) < 0) {
    window_->losses.add(kNoDuration, place());
    window_->has_no_durations = true;
    event_.put_first(kNoDurationKey, {});
    return add_on_thread(row, Kind::kBegin);
  }
  row.value = static_cast<uint64_t>(*event_.keys.duration_ns);
  if (is_clang_total(event_)) row.flags |= Event::kSummary;
  add_on_thread(row, Kind::kComplete);
}

void EventDecoder::add_instant(Event& row) {
  if (event_.keys.name == "CpuProfile") add_profile_notice(event_, row.time_ns, window_->notices);
  const std::string_view scope = event_.text_of(RareKey::kInstantScope);
  const bool is_global = scope == "g";
  const bool is_of_process = scope == "p";
  if (event_.keys.phase != "R" && (is_global || is_of_process || scope == "t")) event_.drop(RareKey::kInstantScope);
  if (event_.keys.phase != "i") event_.keep_phase();
  if (!is_global && !is_of_process) return add_on_thread(row, Kind::kInstant);

  if (is_global) event_.keep_number(chrome_json_schema::kPid, event_.keys.pid);
  event_.keep_number(chrome_json_schema::kTid, event_.keys.tid);
  row.track = is_global ? tracks_.add(TrackKey::kGlobal, {}) : tracks_.add(TrackKey::kProcess, {&event_.keys.pid});
  event_.add_row(row, *window_);
}

// A phase that the IR has no kind for.
void EventDecoder::add_record(Event& row) {
  event_.keep_phase();
  add_on_thread(row, Kind::kInstant);
}

void EventDecoder::add_async(Event& row, Kind kind) {
  row.value = event_.operation_key(false);
  add_on_thread(row, kind);
}

void EventDecoder::add_legacy_async(Event& row, Kind kind) {
  row.value = event_.operation_key(true);
  event_.keep_legacy_id();
  add_on_thread(row, kind);
}

void EventDecoder::add_flow(Event& row, Kind kind) {
  row.value = event_.operation_key(true);
  if (kind == Kind::kFlowEnd && event_.text_of(RareKey::kBindPoint) != "e") row.flags |= Event::kBindsToNext;
  if (kind == Kind::kFlowEnd) event_.drop(RareKey::kBindPoint);
  add_on_thread(row, kind);
}

// Its type and its stack are settled at the end of the file.
void EventDecoder::add_sample() {
  if (!event_.keys.time_ns) return skip_event(kBadTime);
  const auto number_of = [this](RareKey key) {
    const std::optional<int64_t> number = json::integer_of({.kind = ValueKind::kString, .bytes = event_.text_of(key)});
    event_.drop(key);
    return number;
  };
  Event row{.time_ns = *event_.keys.time_ns, .kind = Kind::kSample, .flags = Event::kHasValue};
  if (list_ == ListKind::kSamples) row.flags |= Event::kDerived;
  row.value = static_cast<uint64_t>(number_of(RareKey::kWeight).value_or(1));
  const int64_t cpu = number_of(RareKey::kCpu).value_or(-1);
  if (cpu >= 0 && cpu < Event::kNoCpu) row.cpu = static_cast<uint16_t>(cpu);
  row.track = event_.keys.pid.is_given ? tracks_.thread(event_.keys.pid, event_.keys.tid)
                                       : tracks_.add(TrackKey::kTidOnly, {&event_.keys.tid});
  if (event_.keys.has(RareKey::kComm)) {
    add_thread_name_notice(row.track, event_.text_of(RareKey::kComm), window_->notices);
    event_.drop(RareKey::kComm);
  }
  window_->has_frame_ids = true;
  event_.add_row(row, *window_);
}

void EventDecoder::add_on_thread(Event& row, Kind kind) {
  row.kind = kind;
  row.track = tracks_.thread(event_.keys.pid, event_.keys.tid);
  event_.add_row(row, *window_);
}

}  // namespace traceconv::chrome_json
