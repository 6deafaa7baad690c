#include "readers/chrome_json/event_decoder.h"

#include "readers/chrome_json/counter_rows.h"
#include "readers/chrome_json/losses.h"
#include "readers/chrome_json/notices.h"
#include "readers/common/json/values.h"
#include "schemas/chrome_json.h"

namespace traceconv::chrome_json {
namespace {

bool is_profile_event(std::string_view name) {
  return name == "Profile" || name == "ProfileChunk" || name == "CpuProfile";
}

// Some tracers write what they measure at a time as metadata.
bool is_measurement(const EventFields& keys) {
  return keys.time_ns.value_or(0) != 0 && keys.args != nullptr && keys.category != "__metadata" &&
         !keys.name.starts_with("process_") && !keys.name.starts_with("thread_");
}

bool is_clang_total(PresentEvent& event) {
  return event.keys.name.starts_with("Total ") && json::member(event.args(), "avg ms").kind != ValueKind::kNull;
}

}  // namespace

EventDecoder::EventDecoder(TraceBuilder& trace, std::string_view file, ListKind list)
    : file_(file), list_(list), types_(trace.catalog), event_(trace.catalog, trace.wants_args) {}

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
  if (in.repairs.bits != 0) [[unlikely]]
    std::exchange(in.repairs, {}).report(kRepairLosses, window_->losses, place());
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
