#include "readers/chrome_json/event_fields.h"

#include <algorithm>

#include "converter/ir/attributes.h"
#include "readers/chrome_json/values.h"
#include "schemas/chrome_json.h"

namespace traceconv::chrome_json {
namespace {

// A key of up to seven bytes as a number, so that a switch can tell keys apart.
constexpr uint64_t code_of(std::string_view key) {
  uint64_t code = uint64_t{key.size()} << 56;
  for (size_t i = 0; i < key.size(); ++i) code |= uint64_t{static_cast<uint8_t>(key[i])} << (8 * i);
  return code;
}

// The same for a key from Tokens; 0 for a longer one.
uint64_t load_code(std::string_view key) {
  if (key.size() >= 8) return 0;
  return (load<uint64_t>(key.data()) & ((uint64_t{1} << (8 * key.size())) - 1)) | uint64_t{key.size()} << 56;
}

// Takes the next token if it is a short run of digits.
[[gnu::always_inline]] inline std::optional<uint64_t> take_short_integer(Tokens& in) {
  if (in.peek() < '0' || in.peek() > '9') return std::nullopt;
  const std::optional<uint64_t> number = parse_short_integer(in.peek_token());
  if (number) in.skip_token();
  return number;
}

}  // namespace

void add_json_property(Buffer& to, std::string_view key) {
  to.put(AttributeKind::kProperty);
  to.put_varint(chrome_json_schema::kPrefix.size() + key.size());
  to.append(chrome_json_schema::kPrefix);
  to.append(key);
}

void FieldReader::read(Tokens& in, EventFields& event, Buffer& attributes) {
  event.start = in.mark();
  event.is_empty = !in.open('{', '}');
  for (bool more = !event.is_empty; more; more = in.next('}')) {
    const std::string_view key = in.key(key_);
    switch (load_code(key)) {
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
      case code_of("args"):
        event.args = in.mark();
        read_args(in, attributes);
        break;
      default:
        read_other(key, in, event, attributes);
    }
  }
}

std::optional<int64_t> FieldReader::read_time(Tokens& in) {
  if (const std::optional<uint64_t> whole = take_short_integer(in)) return static_cast<int64_t>(*whole * 1000);
  if (in.peek() >= '0' && in.peek() <= '9') {
    if (const std::optional<int64_t> time_ns = parse_microseconds(in.peek_token())) {
      in.skip_token();
      return time_ns;
    }
  }
  return parse_microseconds(in.text(time_));
}

void FieldReader::read_thread_number(Tokens& in, ThreadNumber& id, Buffer& scratch) {
  if (const std::optional<uint64_t> number = take_short_integer(in)) {
    id = {.number = static_cast<int64_t>(*number), .is_given = true};
    return;
  }
  const bool is_quoted = in.peek() == '"';
  const std::string_view text = in.text(scratch);
  id = {.is_given = is_quoted || !text.empty()};
  if (const std::optional<int64_t> number = integer_of({.kind = ValueKind::kString, .bytes = text})) {
    id.number = *number;
  } else if (id.is_given) {
    id.label = text;
  }
}

void FieldReader::read_args(Tokens& in, Buffer& attributes) {
  if (!wants_args_ || in.peek() == 'n') return in.skip_value();
  if (in.peek() != '{') {  // Chrome writes "__stripped__".
    add_arg(attributes, "args");
    return in.copy_value(attributes);
  }
  for (bool more = in.open('{', '}'); more; more = in.next('}')) {
    add_arg(attributes, in.key(key_));
    in.copy_value(attributes, 1);
  }
}

void FieldReader::read_other(std::string_view key, Tokens& in, EventFields& event, Buffer& attributes) {
  const size_t rare = std::find(kRareKeyNames.begin(), kRareKeyNames.end(), key) - kRareKeyNames.begin();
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
