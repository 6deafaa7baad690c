#include "readers/chrome_json/event_decoder.h"

#include <algorithm>

#include "converter/ir/attributes.h"
#include "readers/chrome_json/losses.h"
#include "readers/chrome_json/values.h"
#include "schemas/chrome_json.h"

namespace traceconv::chrome_json {
namespace {

bool is_profile_event(std::string_view name) {
  return name == "Profile" || name == "ProfileChunk" || name == "CpuProfile";
}

// A counter's value, which Bazel quotes.
std::optional<Value> counter_value_of(const Value& arg) {
  const Value number = arg.kind == ValueKind::kString ? parse_number(arg.bytes).value_or(Value{}) : arg;
  if (number.kind == ValueKind::kInt || number.kind == ValueKind::kDouble) return number;
  if (number.kind != ValueKind::kUint) return std::nullopt;
  return Value{ValueKind::kDouble, std::bit_cast<uint64_t>(static_cast<double>(number.bits))};
}

}  // namespace

EventDecoder::EventDecoder(TraceBuilder& trace, std::string_view file, ListKind list)
    : catalog_(trace.catalog),
      file_(file),
      list_(list),
      wants_args_(trace.wants_args),
      fields_(trace.wants_args),
      types_(trace.catalog) {}

void EventDecoder::begin(Window& window) {
  window_ = &window;
  tracks_.begin(window);
}

void EventDecoder::decode(Tokens& in) {
  in_ = &in;
  start_ = in.position();
  new (&event_) EventFields;
  attributes_.clear();
  stack_.clear();
  fields_.read(in, event_, attributes_);
  if (window_->ends_in_damage) [[unlikely]] {
    if (list_ == ListKind::kEvents ? event_.phase.empty() : !event_.time_ns) return;
    window_->ends_in_damage = false;
  }
  if (event_.is_empty) return;

  const Tokens::Mark end = in.mark();
  list_ == ListKind::kEvents ? add_event() : add_sample();
  if (in.mark() != end) in.seek(end);
  if (in.repairs.bits != 0) [[unlikely]]
    std::exchange(in.repairs, {}).report(window_->losses, place());
}

void EventDecoder::add_event() {
  if (event_.phase.empty()) return window_->losses.add(kNoPhase, place());
  const char phase = event_.phase.size() == 1 ? event_.phase.front() : '?';
  if (phase == 'M') return add_metadata();
  if (!event_.time_ns) return skip_event(kBadTime);

  Event row{.time_ns = *event_.time_ns, .type = types_.find(event_.phase, event_.category)};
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
      return add_counter(row);
    case 'b':
      return add_linked(row, Kind::kAsyncBegin);
    case 'n':
      return add_linked(row, Kind::kAsyncInstant);
    case 'e':
      return add_linked(row, Kind::kAsyncEnd);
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
      if (event_.has(RareKey::kFrame) || event_.has(RareKey::kStack)) return add_sample();
      if (is_profile_event(event_.name)) add_profile_notice();
      [[fallthrough]];
    default:
      return add_record(row);
  }
}

void EventDecoder::skip_event(const LossKind& why) {
  window_->losses.add(why, place());
  if (list_ == ListKind::kEvents) ++window_->rowless[std::string(event_.phase)];
}

void EventDecoder::add_complete(Event& row) {
  if (event_.duration_ns.value_or(-1) < 0) {
    window_->losses.add(kNoDuration, place());
    window_->has_no_durations = true;
    put_first(kNoDurationKey, {});
    return add_on_thread(row, Kind::kBegin);
  }
  row.value = static_cast<uint64_t>(*event_.duration_ns);
  if (row.time_ns == 0 && event_.args != nullptr && event_.name.starts_with("Total ")) {  // clang's sums.
    in_->seek(event_.args);
    values_.clear();
    in_->copy_value(values_);
    if (member(ValueReader(values_.view()).value(), "avg ms").kind != ValueKind::kNull) row.flags |= Event::kSummary;
  }
  add_on_thread(row, Kind::kComplete);
}

void EventDecoder::add_instant(Event& row) {
  if (event_.name == "CpuProfile") add_profile_notice();
  const std::string_view scope = text_of(RareKey::kInstantScope);
  const bool is_global = scope == "g";
  const bool is_of_process = scope == "p";
  if (event_.phase != "R" && (is_global || is_of_process || scope == "t")) drop(RareKey::kInstantScope);
  if (wants_args_ && event_.phase != "i") {
    add_attribute(attributes_, AttributeKind::kProperty, chrome_json_schema::kPhase).string(event_.phase);
  }
  if (!is_global && !is_of_process) return add_on_thread(row, Kind::kInstant);

  if (is_global) keep_number(chrome_json_schema::kPid, event_.pid);
  keep_number(chrome_json_schema::kTid, event_.tid);
  row.track = is_global ? tracks_.add(TrackKey::kGlobal, {}) : tracks_.add(TrackKey::kProcess, {&event_.pid});
  add_row(row);
}

// A phase that the IR has no kind for.
void EventDecoder::add_record(Event& row) {
  if (wants_args_)
    add_attribute(attributes_, AttributeKind::kProperty, chrome_json_schema::kPhase).string(event_.phase);
  add_on_thread(row, Kind::kInstant);
}

void EventDecoder::add_linked(Event& row, Kind kind) {
  row.value = operation_key(false);
  add_on_thread(row, kind);
}

void EventDecoder::add_legacy_async(Event& row, Kind kind) {
  row.value = operation_key(true);
  const RareKey id = event_.has(RareKey::kId) ? RareKey::kId : RareKey::kId2;
  if (wants_args_ && event_.has(id)) {
    add_attribute(attributes_, AttributeKind::kProperty, chrome_json_schema::kLegacyId);
    in_->seek(event_.mark(id));
    in_->copy_value(attributes_);
  }
  drop(RareKey::kId);
  drop(RareKey::kId2);
  add_on_thread(row, kind);
}

void EventDecoder::add_flow(Event& row, Kind kind) {
  row.value = operation_key(true);
  if (kind == Kind::kFlowEnd && text_of(RareKey::kBindPoint) != "e") row.flags |= Event::kBindsToNext;
  if (kind == Kind::kFlowEnd) drop(RareKey::kBindPoint);
  add_on_thread(row, kind);
}

uint64_t EventDecoder::operation_key(bool with_name) {
  uint64_t key = hash_pair(hash_bytes(event_.category), hash_bytes(text_of(RareKey::kScope)));
  if (with_name) key = hash_pair(key, hash_bytes(event_.name));
  if (event_.has(RareKey::kId) || !event_.has(RareKey::kId2)) return hash_pair(key, hash_bytes(text_of(RareKey::kId)));

  in_->seek(event_.mark(RareKey::kId2));
  if (in_->peek() != '{' || !in_->open('{', '}')) return key;
  if (in_->key(scratch_) == "local")
    key = hash_pair(key, event_.pid.label ? hash_bytes(*event_.pid.label) : event_.pid.number);
  return hash_pair(key, hash_bytes(in_->text(scratch_)));
}

// Each numeric arg gives a row. The first stands for the event, and keeps the args that are no numbers.
void EventDecoder::add_counter(Event& row) {
  values_.clear();
  if (event_.args != nullptr) {
    in_->seek(event_.args);
    if (in_->peek() == '{') in_->copy_value(values_);
  }
  const std::string_view args = values_.empty() ? std::string_view() : ValueReader(values_.view()).value().bytes;
  Buffer others;
  bool has_series = false;
  for (ValueReader in(args); in.more();) {
    const std::string_view key = in.key();
    const Value value = in.value();
    const bool is_series = counter_value_of(value).has_value();
    has_series |= is_series;
    if (!is_series && wants_args_) add_arg(others, key).copy(value);
  }
  if (!has_series) return add_record(row);

  for (AttributeReader in(attributes_.view()); in.more();) {
    const Attribute attribute = in.next();
    if (attribute.kind != AttributeKind::kArg)
      add_attribute(others, attribute.kind, attribute.key).copy(attribute.value);
  }
  attributes_.clear();
  attributes_.append(others.view());
  keep_number(chrome_json_schema::kTid, event_.tid);
  add_series(row, args);
}

void EventDecoder::add_series(Event& row, std::string_view args) {
  std::string chart(event_.name);
  if (event_.has(RareKey::kId)) chart.append("[").append(text_of(RareKey::kId)).append("]");
  if (!event_.has(RareKey::kId)) event_.name = {};  // The track has it.
  row.kind = Kind::kCounter;
  uint8_t derived = 0;
  for (ValueReader in(args); in.more();) {
    const std::string_view series = in.key();
    const Value written = in.value();
    const std::optional<Value> value = counter_value_of(written);
    if (!value) continue;
    if (wants_args_ && written.kind != value->kind) add_arg(attributes_, series).copy(written);
    row.value = value->bits;
    row.flags = derived | (value->kind == ValueKind::kDouble ? Event::kValueIsDouble : 0);
    row.track = tracks_.add(TrackKey::kCounter, {&event_.pid}, {chart, series});
    if (std::exchange(derived, Event::kDerived) == 0) {
      add_row(row);
    } else {
      window_->rows->add(row, {.attributes = attributes_.view()});
    }
    attributes_.clear();
  }
}

// Its type and its stack are settled at the end of the file.
void EventDecoder::add_sample() {
  if (!event_.time_ns) return skip_event(kBadTime);
  const auto number_of = [this](RareKey key) {
    const std::optional<int64_t> number = integer_of({.kind = ValueKind::kString, .bytes = text_of(key)});
    drop(key);
    return number;
  };
  Event row{.time_ns = *event_.time_ns, .kind = Kind::kSample, .flags = Event::kHasValue};
  if (list_ == ListKind::kSamples) row.flags |= Event::kDerived;
  row.value = static_cast<uint64_t>(number_of(RareKey::kWeight).value_or(1));
  const int64_t cpu = number_of(RareKey::kCpu).value_or(-1);
  if (cpu >= 0 && cpu < Event::kNoCpu) row.cpu = static_cast<uint16_t>(cpu);
  row.track =
      event_.pid.is_given ? tracks_.thread(event_.pid, event_.tid) : tracks_.add(TrackKey::kTidOnly, {&event_.tid});
  if (event_.has(RareKey::kComm)) {
    window_->notices.put(Notice::kThreadName);
    ValueWriter(window_->notices).unsigned_integer(index_of(row.track));
    ValueWriter(window_->notices).string(text_of(RareKey::kComm));
    drop(RareKey::kComm);
  }
  window_->has_frame_ids = true;
  add_row(row);
}

void EventDecoder::add_metadata() {
  ++window_->rowless["M"];
  Buffer& to = window_->notices;
  to.put(Notice::kMetadata);
  event_.pid.write(to);
  event_.tid.write(to);
  ValueWriter out(to);
  const size_t begun = out.begin_object();
  in_->seek(event_.start);
  for (bool more = in_->open('{', '}'); more; more = in_->next('}')) {
    const std::string_view key = in_->key(scratch_);
    if (key == "ph" || key == "pid" || key == "tid") {
      in_->skip_value();
      continue;
    }
    out.key(key);
    if (key == "ts" || key == "tts" || key == "tdur") {
      out.integer(fields_.read_time(*in_).value_or(0));
    } else {
      in_->copy_value(to);
    }
  }
  out.end(begun);
}

void EventDecoder::add_profile_notice() {
  if (event_.args == nullptr) return;
  Buffer& to = window_->notices;
  to.put(Notice::kProfile);
  event_.pid.write(to);
  event_.tid.write(to);
  ValueWriter(to).string(event_.name);
  ValueWriter(to).string(text_of(RareKey::kId));
  ValueWriter(to).integer(*event_.time_ns);
  in_->seek(event_.args);
  in_->copy_value(to);
}

void EventDecoder::add_on_thread(Event& row, Kind kind) {
  row.kind = kind;
  row.track = tracks_.thread(event_.pid, event_.tid);
  add_row(row);
}

void EventDecoder::add_row(Event& row) {
  if (wants_args_) keep_common_keys(row.kind);
  if (event_.rare_keys != 0) keep_rare_keys();
  window_->rows->add(row, {.stack = stack_, .name = event_.name, .attributes = attributes_.view()});
}

// Node writes "dur":0 and "tdur":0 on every event; on a B or an E they would clash with those of the whole slice.
void EventDecoder::keep_common_keys(Kind kind) {
  if (event_.thread_time_ns) add_attribute(attributes_, AttributeKind::kThreadTime).integer(*event_.thread_time_ns);
  const bool is_slice = kind == Kind::kComplete || kind == Kind::kBegin || kind == Kind::kEnd;
  if (event_.thread_duration_ns && (!is_slice || event_.phase.front() == 'X')) {
    add_attribute(attributes_, AttributeKind::kThreadDuration).integer(*event_.thread_duration_ns);
  }
  if (event_.duration != nullptr && !is_slice) {
    add_json_property(attributes_, "dur");
    in_->seek(event_.duration);
    in_->copy_value(attributes_);
  }
}

void EventDecoder::keep_rare_keys() {
  if (event_.has(RareKey::kStack)) read_stack();
  if (event_.has(RareKey::kFrame)) {
    window_->has_frame_ids = true;
    put_first(kFrameIdKey, text_of(RareKey::kFrame));
    drop(RareKey::kFrame);
  }
  if (!wants_args_) return;
  if (event_.has(RareKey::kBindId)) {
    const uint64_t flow = hash_bytes(text_of(RareKey::kBindId));
    if (text_of(RareKey::kFlowOut) == "true") {
      add_attribute(attributes_, AttributeKind::kFlow).unsigned_integer(flow);
    } else if (text_of(RareKey::kFlowIn) == "true") {
      add_attribute(attributes_, AttributeKind::kFlowEnd).unsigned_integer(flow);
    }
  }
  for (uint32_t keys = event_.rare_keys; keys != 0; keys &= keys - 1) {
    const int key = std::countr_zero(keys);
    add_json_property(attributes_, kRareKeyNames[key]);
    in_->seek(event_.rare_marks[key]);
    in_->copy_value(attributes_);
  }
}

void EventDecoder::keep_number(std::string_view property, const ThreadNumber& id) {
  if (wants_args_ && id.is_given && !id.label) {
    add_attribute(attributes_, AttributeKind::kProperty, property).integer(id.number);
  }
}

void EventDecoder::put_first(std::string_view key, std::string_view text) {
  const auto size = static_cast<ptrdiff_t>(attributes_.size());
  add_attribute(attributes_, AttributeKind::kProperty, key).string(text);
  std::rotate(attributes_.data(), attributes_.data() + size, attributes_.data() + attributes_.size());
}

// Names or addresses, the root first.
void EventDecoder::read_stack() {
  in_->seek(event_.mark(RareKey::kStack));
  if (in_->peek() != '[') return;
  for (bool more = in_->open('[', ']'); more; more = in_->next(']')) {
    const std::string_view name = in_->text(scratch_);
    stack_.push_back(catalog_.intern_frame(name.empty() ? "[unknown]" : name));
  }
  std::reverse(stack_.begin(), stack_.end());
  drop(RareKey::kStack);
}

std::string_view EventDecoder::text_of(RareKey key) {
  if (!event_.has(key)) return {};
  in_->seek(event_.mark(key));
  return in_->text(scratch_);
}

}  // namespace traceconv::chrome_json
