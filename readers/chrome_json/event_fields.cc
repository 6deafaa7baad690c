#include "readers/chrome_json/event_fields.h"

#include "converter/ir/attributes.h"
#include "converter/ir/conventions.h"
#include "readers/common/json/values.h"
#include "schemas/chrome_json.h"

namespace traceconv::chrome_json {
namespace {

// A key of up to six bytes, in its quotes, as a number that a switch can tell from others. 0 for a longer one.
constexpr uint64_t code_of(std::string_view key) {
  if (key.size() > 6) return 0;
  uint64_t code = '"' | uint64_t{'"'} << (8 * key.size() + 8);
  for (size_t i = 0; i < key.size(); ++i) code |= uint64_t{static_cast<uint8_t>(key[i])} << (8 * i + 8);
  return code;
}

// Reads the member at `at` if it is one of the usual ones, in its usual form.
[[gnu::always_inline]] inline bool read_plain_member(const json::Tokens& in, json::Tokens::Mark at,
                                                     EventFields& event) {
  const char* text = in.base();
  if (text[at[0]] != '"' || text[at[1]] != ':' || text[at[2]] == '\0') return false;
  const size_t key_size = at[1] - at[0];
  if (key_size > 8) return false;
  const std::string_view value = json::token_text(text, at + 2);

  const auto string = [&](std::string_view & to) __attribute__((always_inline)) {
    if (value.front() != '"' || !in.is_plain(value)) return false;
    to = {value.data() + 1, value.size() - 2};
    return true;
  };
  const auto time = [&](std::optional<int64_t> & to) __attribute__((always_inline)) {
    const int64_t time_ns = json::parse_short_time(value);
    to = time_ns;
    return time_ns >= 0;
  };
  const auto number = [&](ThreadNumber & to) __attribute__((always_inline)) {
    to.number = json::parse_short_integer(value);
    to.label.reset();
    to.is_given = true;
    return to.number >= 0;
  };
  switch (load<uint64_t>(text + at[0]) & UINT64_MAX >> (64 - 8 * key_size)) {
    case code_of("ph"):
      return string(event.phase);
    case code_of("name"):
      return string(event.name);
    case code_of("cat"):
      return string(event.category);
    case code_of("pid"):
      return number(event.pid);
    case code_of("tid"):
      return number(event.tid);
    case code_of("ts"):
      return time(event.time_ns);
    case code_of("dur"):
      event.duration = at + 2;
      return time(event.duration_ns);
    case code_of("tts"):
      return time(event.thread_time_ns);
    case code_of("tdur"):
      return time(event.thread_duration_ns);
    default:
      return false;
  }
}

}  // namespace

void add_json_property(Buffer& to, std::string_view key) {
  to.put(AttributeKind::kProperty);
  to.put_varint(chrome_json_schema::kPrefix.size() + key.size());
  to.append(chrome_json_schema::kPrefix);
  to.append(key);
}

void FieldReader::read(json::Tokens& in, EventFields& event, Buffer& attributes) {
  event.start = in.mark();
  event.is_empty = !in.open('{', '}');
  for (bool more = !event.is_empty; more; more = in.next('}')) {
    json::Tokens::Mark at = in.mark();
    bool is_read = false;
    while ((is_read = read_plain_member(in, at, event)) && in.base()[at[3]] == ',' && in.base()[at[4]] == '"') at += 4;
    in.advance_to(is_read ? at + 3 : at);
    if (!is_read) read_member(in, event, attributes);
  }
}

void FieldReader::read_member(json::Tokens& in, EventFields& event, Buffer& attributes) {
  const std::string_view key = in.key(key_);
  if (key == "args") {
    event.args = in.mark();
    return read_args(in, attributes);
  }
  switch (code_of(key)) {
    case code_of("ph"):
      event.phase = in.text(phase_);
      break;
    case code_of("name"):
      event.name = in.text(name_);
      break;
    case code_of("cat"):
      event.category = in.text(category_);
      break;
    case code_of("pid"):
      read_thread_number(in, event.pid, pid_);
      break;
    case code_of("tid"):
      read_thread_number(in, event.tid, tid_);
      break;
    case code_of("ts"):
      event.time_ns = read_time(in);
      break;
    case code_of("dur"):
      event.duration = in.mark();
      event.duration_ns = read_time(in);
      break;
    case code_of("tts"):
      event.thread_time_ns = read_time(in);
      break;
    case code_of("tdur"):
      event.thread_duration_ns = read_time(in);
      break;
    default:
      read_other(key, in, event, attributes);
  }
}

std::optional<int64_t> FieldReader::read_time(json::Tokens& in) { return json::parse_microseconds(in.text(time_)); }

void FieldReader::read_thread_number(json::Tokens& in, ThreadNumber& id, Buffer& scratch) {
  const bool is_quoted = in.peek() == '"';
  const std::string_view text = in.text(scratch);
  id = {.is_given = is_quoted || !text.empty()};
  if (const std::optional<int64_t> number = json::integer_of({.kind = ValueKind::kString, .bytes = text})) {
    id.number = *number;
  } else if (id.is_given) {
    id.label = text;
  }
}

// Profiles name clang's slices by that arg. The text is padded, so the bytes of a key can always be read.
static bool starts_with_detail(const json::Tokens& in) {
  return in.peek() == '{' && std::string_view(in.base() + in.mark()[1] + 1, kDetailArg.size()) == kDetailArg;
}

void FieldReader::read_args(json::Tokens& in, Buffer& attributes) {
  if (in.peek() == 'n' || (!wants_args_ && !starts_with_detail(in))) return in.skip_value();
  if (in.peek() != '{') {  // Chrome writes "__stripped__".
    add_arg(attributes, "args");
    return in.copy_value(attributes);
  }
  in.copy_members_as_args(attributes);
}

void FieldReader::read_other(std::string_view key, json::Tokens& in, EventFields& event, Buffer& attributes) {
  const size_t rare = rare_key_index(key);
  if (rare < kRareKeyNames.size()) {
    event.rare_keys |= 1U << rare;
    event.rare_marks[rare] = in.mark();
  } else if (wants_args_) {
    add_json_property(attributes, key);
    return in.copy_value(attributes);
  }
  in.skip_value();
}

}  // namespace traceconv::chrome_json
