#include "readers/chrome_json/plain_fields.h"

#include <cstring>

#include "converter/ir/conventions.h"

namespace traceconv::chrome_json {
namespace {

namespace plain = json::plain;

// If the text at `at` is this key, in its quotes and with its colon, moves on to the value.
template <size_t kSize>
[[gnu::always_inline]] inline bool take_key(const char*& at, const char (&key)[kSize]) {  // NOLINT(*-avoid-c-arrays)
  if (std::memcmp(at, key, kSize - 1) != 0) return false;
  at = plain::skip_spaces(at + kSize - 1);
  return true;
}

[[gnu::always_inline]] inline const char* read_plain_time(const char* at, std::optional<int64_t>& to) {
  int64_t time_ns = 0;
  at = plain::read_time(at, time_ns);
  to = time_ns;
  return at;
}

[[gnu::always_inline]] inline const char* skip_plain_time(const char* at) {
  const size_t digits = plain::count_digits(at);
  return digits != 0 && plain::ends_number(at[digits]) ? at + digits : plain::skip_number(at);
}

[[gnu::always_inline]] inline const char* read_plain_number(const char* at, ThreadNumber& to,
                                                            plain::RepeatedNumber& last) {
  to.is_given = true;
  return last.read(at, to.number);
}

// For the usual `id2`, such as {"local":"0x1"}. The text is known to be JSON.
bool index_lone_member(const char* object, const char* end, std::vector<uint32_t>& index) {
  if (object[0] != '{' || object[1] != '"') return false;
  const char* key_end = plain::find_special<32>(object + 2);
  if (std::memcmp(key_end, "\":\"", 3) != 0) return false;
  const char* value_end = plain::find_special<32>(key_end + 3);
  if (*value_end != '"' || value_end + 2 != end) return false;
  for (const char* token : {object, object + 1, key_end + 1, key_end + 2, value_end + 1, end})
    index.push_back(static_cast<uint32_t>(token - object));
  return true;
}

}  // namespace

[[gnu::always_inline]] inline json::Tokens::Mark PlainFieldReader::add_scalar_to_index(const char* value,
                                                                                       const char* end) {
  if (indexed_ + 2 > index_.size()) return nullptr;
  uint32_t* mark = index_.data() + std::exchange(indexed_, indexed_ + 2);
  mark[0] = static_cast<uint32_t>(value - start_);
  mark[1] = static_cast<uint32_t>(end - start_);
  return mark;
}

// This is where the reader's time goes. A branch for each key lets the processor run ahead to the next one.
[[gnu::always_inline]] inline const char* PlainFieldReader::read_member(const char* at, EventFields& event,
                                                                        Buffer& attributes) {
  if (at[1] == 't') {
    if (take_key(at, "\"ts\":")) return read_plain_time(at, event.time_ns);
    if (take_key(at, "\"tid\":")) return read_plain_number(at, event.tid, last_tid_);
    if (take_key(at, "\"tts\":")) return wants_args_ ? read_plain_time(at, event.thread_time_ns) : skip_plain_time(at);
    if (take_key(at, "\"tdur\":"))
      return wants_args_ ? read_plain_time(at, event.thread_duration_ns) : skip_plain_time(at);
  } else if (at[1] == 'p') {
    if (take_key(at, "\"pid\":")) return read_plain_number(at, event.pid, last_pid_);
    if (take_key(at, "\"ph\":")) {
      if (at[0] != '"' || at[1] < 'A' || at[1] == '\\' || static_cast<uint8_t>(at[1]) > 'z' || at[2] != '"')
        return nullptr;
      event.phase = {at + 1, 1};
      return at + 3;
    }
  } else if (take_key(at, "\"name\":")) {
    return plain::read_string(at, event.name, name_);
  } else if (take_key(at, "\"cat\":")) {
    return plain::read_string(at, event.category, category_);
  } else if (take_key(at, "\"args\":")) {
    return at[0] == '{' && at[1] == '}' ? at + 2 : read_args(at, attributes);
  } else if (take_key(at, "\"dur\":")) {
    const char* end = read_plain_time(at, event.duration_ns);
    event.duration = end != nullptr ? add_scalar_to_index(at, end) : nullptr;
    return event.duration != nullptr ? end : nullptr;
  }
  return read_other(at, event, attributes);
}

const char* PlainFieldReader::read(const char* start, EventFields& event, Buffer& attributes) {
  start_ = start;
  indexed_ = 0;
  for (const char* at = start;;) {
    at = read_member(plain::skip_spaces(at + 1), event, attributes);
    if (at == nullptr) [[unlikely]]
      return nullptr;
    if (*at == ',') continue;
    at = plain::skip_spaces(at);
    if (*at != ',') return *at == '}' ? at + 1 : nullptr;
  }
}

const char* PlainFieldReader::read_args(const char* at, Buffer& attributes) {
  if (*at != '{') return wants_args_ && *at != 'n' ? nullptr : plain::skip_value(at);
  const bool copies = wants_args_ || std::string_view(plain::skip_spaces(at + 1) + 1, kDetailArg.size()) == kDetailArg;
  return copies ? plain::copy_members_as_args(at, attributes, scratch_) : plain::skip_value(at);
}

// A usual key gets here only with escapes, or with a space before its colon.
const char* PlainFieldReader::read_other(const char* at, EventFields& event, Buffer& attributes) {
  if (*at != '"') return nullptr;
  const char* key_end = plain::find_special<32>(at + 1);
  if (key_end[0] != '"' || key_end[1] != ':') return nullptr;
  const std::string_view key(at + 1, key_end);
  const char* value = plain::skip_spaces(key_end + 2);
  const size_t rare = rare_key_index(key);
  if (rare == kRareKeyNames.size() && wants_args_) {
    add_json_property(attributes, key);
    return plain::copy_value(value, attributes, scratch_);
  }
  const char* end = plain::skip_value(value);
  if (rare == kRareKeyNames.size() || end == nullptr) return end;
  event.rare_keys |= 1U << rare;
  event.rare_marks[rare] =
      *value == '{' || *value == '[' ? add_container_to_index(value, end) : add_scalar_to_index(value, end);
  return event.rare_marks[rare] != nullptr ? end : nullptr;
}

json::Tokens::Mark PlainFieldReader::add_container_to_index(const char* value, const char* end) {
  const auto offset = static_cast<uint32_t>(value - start_);
  const uint32_t* mark = index_.data() + indexed_;
  scanned_.clear();
  if (!index_lone_member(value, end, scanned_)) json::scan_value({value, end}, scanned_);
  if (indexed_ + scanned_.size() > index_.size()) return nullptr;
  for (const uint32_t token : scanned_) index_[indexed_++] = offset + token;
  return mark;
}

}  // namespace traceconv::chrome_json
