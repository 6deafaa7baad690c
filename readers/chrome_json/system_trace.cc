#include "readers/chrome_json/system_trace.h"

#include <algorithm>

#include "converter/base/text/text.h"
#include "readers/chrome_json/losses.h"
#include "readers/common/json/tokens.h"
#include "readers/common/json/values.h"

namespace traceconv::chrome_json {
namespace {

// The bytes of a JSON string, from behind its opening quote.
class StringSource final : public ByteSource {
 public:
  StringSource(json::TextStream& text, bool& is_closed) : text_(text), is_closed_(is_closed) {}

  size_t read(char* to, size_t size) override {
    if (at_ == plain_.size() && !is_closed_) refill();
    const std::string_view bytes = plain_.view().substr(at_, size);
    store_bytes(to, bytes);
    at_ += bytes.size();
    return bytes.size();
  }

 private:
  // A piece does not end inside an escape, or between the halves of a surrogate pair.
  void refill() {
    constexpr size_t kPiece = size_t{32} << 10;
    constexpr size_t kLongestEscape = 12;
    const std::string_view raw = text_.look(kPiece + 2 * kLongestEscape);
    size_t end = 0;
    size_t hold_until = 0;
    for (; end < raw.size() && raw[end] != '"' && (end < kPiece || end < hold_until); ++end) {
      if (raw[end] != '\\' || ++end == raw.size()) continue;
      if (raw[end] == 'u') hold_until = end + (end >= hold_until && starts_pair(raw.substr(end)) ? 11 : 5);
    }
    end = std::min(end, raw.size());
    plain_.clear();
    at_ = 0;
    json::Repairs repairs;
    json::append_unescaped(plain_, raw.substr(0, end), repairs);
    is_closed_ = end < raw.size() && raw[end] == '"';
    text_.consume(end + (is_closed_ ? 1 : 0));
  }

  static bool starts_pair(std::string_view escape) {
    return escape.size() > 2 && (escape[1] == 'd' || escape[1] == 'D') &&
           std::string_view("89abAB").find(escape[2]) != escape.npos;
  }

  json::TextStream& text_;
  bool& is_closed_;
  Buffer plain_;
  size_t at_ = 0;
};

bool read_ftrace_text(json::TextStream& text, TraceBuilder& trace) {
  bool is_closed = false;
  const std::unique_ptr<Input> input =
      Input::from_source(std::string(text.place().file) + " (systemTraceEvents)",
                         std::make_unique<StringSource>(text, is_closed), trace.options.temp_dir);
  // Some tracers copy a placeholder from the format's description.
  const std::string_view head = trim(input->head());
  const bool has_text = !head.empty() && head != "SystemTraceData";
  try {
    if (has_text) trace.read_embedded("ftrace", *input);
  } catch (const InputError& error) {
    // Windows and Fuchsia put other things here, which must not cost the file its events.
    trace.losses.add(kUnknownSystemEvent, text.place(), 1, error.cause());
  }
  StringSource rest(text, is_closed);
  for (char unread[4096]; rest.read(unread, sizeof(unread)) != 0;) continue;
  if (!is_closed) text.fail("expected the end of a string");
  return has_text;
}

ThreadState zircon_state(int64_t state) {
  constexpr ThreadState kStates[] = {ThreadState::kUnknown,  ThreadState::kPreempted, ThreadState::kStopped,
                                     ThreadState::kSleeping, ThreadState::kZombie,    ThreadState::kDead};
  return state >= 0 && state < std::ssize(kStates) ? kStates[state] : ThreadState::kUnknown;
}

class FuchsiaEvents {
 public:
  explicit FuchsiaEvents(TraceBuilder& trace) : trace_(trace) {}

  // Returns whether it is one that we know.
  bool add(const Value& event) {
    const std::string_view phase = json::string_of(json::member(event, "ph"));
    const std::string_view name = json::string_of(json::member(event, "name"));
    if (phase == "p") {
      trace_.catalog.edit(trace_.threads.process(number(event, "pid"))).name = name;
    } else if (phase == "t") {
      Track& thread = trace_.catalog.edit(thread_of(event));
      thread.name = name;
      thread.is_idle = number(event, "pid") == 0 && name.starts_with("idle");
    } else {
      return phase == "k" && add_switch(event);
    }
    return true;
  }

 private:
  static int64_t number(const Value& object, std::string_view key) {
    return json::integer_of(json::member(object, key)).value_or(0);
  }
  TrackId thread_of(const Value& object) { return trace_.threads.thread(number(object, "pid"), number(object, "tid")); }

  bool add_switch(const Value& event) {
    const std::optional<int64_t> time_ns = json::time_of(json::member(event, "ts"));
    const int64_t cpu = number(event, "cpu");
    if (!time_ns || cpu < 0 || cpu >= Event::kNoCpu) return false;
    trace_.catalog.info.cpu_count = std::max(trace_.catalog.info.cpu_count, static_cast<uint32_t>(cpu + 1));
    if (type_ == TypeId::kNone) type_ = trace_.catalog.intern(RecordType{.name = "context_switch", .source_name = "k"});
    const Value out = json::member(event, "out");
    const TrackId prev = thread_of(out);
    const Switch change{.next = thread_of(json::member(event, "in")), .prev_state = zircon_state(number(out, "state"))};
    trace_.add({.time_ns = *time_ns,
                .value = std::bit_cast<uint64_t>(change),
                .type = type_,
                .track = prev,
                .cpu = static_cast<uint16_t>(cpu),
                .kind = Kind::kSwitch,
                .flags = Event::kDerived});
    return true;
  }

  TraceBuilder& trace_;
  TypeId type_ = TypeId::kNone;
};

bool read_system_events(json::TextStream& text, TraceBuilder& trace) {
  FuchsiaEvents events(trace);
  bool has_events = false;
  while (text.more(']')) {
    const Place place = text.place();
    const bool is_known = events.add(text.value().value_or(Value{}));
    if (!is_known) trace.losses.add(kUnknownSystemEvent, place);
    has_events |= is_known;
  }
  return has_events;
}

}  // namespace

bool read_system_trace(json::TextStream& text, TraceBuilder& trace) {
  if (text.take('"')) return read_ftrace_text(text, trace);
  if (text.take('[')) return read_system_events(text, trace);
  if (!text.take('{')) {
    text.value();
    return false;
  }
  bool has_events = false;
  while (text.more('}')) {
    const std::string key = text.key();
    if (key == "events" && text.take('[')) {
      has_events |= read_system_events(text, trace);
    } else if (text.value(); key != "type") {
      trace.losses.add(kUnknownSystemEvent, text.place());
    }
  }
  return has_events;
}

}  // namespace traceconv::chrome_json
