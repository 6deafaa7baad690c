#include "readers/common/json/plain_text.h"

#include <cstring>
#include <optional>

#include "converter/base/text/text.h"
#include "converter/ir/attributes.h"
#include "readers/common/json/numbers.h"
#include "readers/common/json/tokens.h"

namespace traceconv::json::plain {
namespace {

constexpr size_t kMaxPlainDepth = 32;

// Null unless there is at least one.
[[gnu::always_inline]] inline const char* skip_digits(const char* at) {
  size_t count = count_digits(at);
  if (count == 0) return nullptr;
  for (; count == 8; count = count_digits(at)) at += 8;
  return at + count;
}

[[gnu::always_inline]] inline const char* skip_string(const char* at) {
  const char* end = find_special<32>(at + 1);
  return *end == '"' ? end + 1 : read_special_string(at, nullptr);
}

[[gnu::always_inline]] inline const char* skip_literal(const char* at) {
  if (std::memcmp(at, "false", 5) == 0) return at + 5;
  return std::memcmp(at, "true", 4) == 0 || std::memcmp(at, "null", 4) == 0 ? at + 4 : nullptr;
}

// Takes the place after a key, and returns that of its value.
[[gnu::always_inline]] inline const char* skip_colon(const char* at) {
  return at != nullptr && *at == ':' ? skip_spaces(at + 1) : nullptr;
}

// Calls `item` with the place of each, and returns the place after the closing bracket.
template <typename Item>
[[gnu::always_inline]] inline const char* for_each_item(const char* at, char closer, Item item) {
  at = skip_spaces(at + 1);
  if (*at == closer) return at + 1;
  while ((at = item(at)) != nullptr) {
    if (*at != ',') {
      at = skip_spaces(at);
      if (*at != ',') return *at == closer ? at + 1 : nullptr;
    }
    at = skip_spaces(at + 1);
  }
  return nullptr;
}

const char* skip_container(const char* at, size_t depth);

[[gnu::always_inline]] inline const char* skip_item(const char* at, size_t depth) {
  if (*at == '"') return skip_string(at);
  if (*at <= '9') {
    const char* end = skip_digits(at);
    return end != nullptr && ends_number(*end) ? end : skip_number(at);
  }
  return *at == '{' || *at == '[' ? skip_container(at, depth + 1) : skip_literal(at);
}

const char* skip_container(const char* at, size_t depth) {
  if (depth > kMaxPlainDepth) return nullptr;
  if (*at == '[') {
    return for_each_item(
        at, ']', [depth](const char* item) __attribute__((always_inline)) { return skip_item(item, depth); });
  }
  return for_each_item(
      at, '}', [depth](const char* key) __attribute__((always_inline)) {
        const char* value = *key == '"' ? skip_colon(skip_string(key)) : nullptr;
        return value != nullptr ? skip_item(value, depth) : nullptr;
      });
}

class Copier {
 public:
  Copier(Buffer& to, Buffer& scratch) : to_(to), scratch_(scratch) {}

  [[gnu::always_inline]] const char* item(const char* at, size_t depth) {
    if (*at == '"') return string(at, ValueKind::kString);
    if (*at == '{' || *at == '[') return container(at, depth + 1);
    int64_t integer = 0;
    const char* end = read_digits(at, integer);
    if (end == nullptr || !ends_number(*end)) return word(at);
    to_.advance_to(store_varint(store(to_.room(1 + kMaxVarintSize), ValueKind::kInt), zigzag(integer)));
    return end;
  }

  // `lead` goes before each key.
  template <typename... Lead>
  [[gnu::always_inline]] const char* members(const char* at, size_t depth, Lead... lead) {
    return for_each_item(
        at, '}', [&](const char* key) __attribute__((always_inline)) {
          const char* value = *key == '"' ? skip_colon(string(key, lead...)) : nullptr;
          return value != nullptr ? item(value, depth) : nullptr;
        });
  }

 private:
  // The lead, a size, then the text.
  template <typename... Lead>
  [[gnu::always_inline]] const char* string(const char* at, Lead... lead) {
    constexpr size_t kShort = 48;  // Text has this much padding, and copying a fixed size needs no call.
    char* to = to_.room(sizeof...(lead) + 1 + kShort);
    ((to = store(to, lead)), ...);
    const char* end = find_special(at + 1);
    const auto size = static_cast<size_t>(end - at - 1);
    if (*end != '"' || size > kShort) [[unlikely]] {
      to_.advance_to(to);
      return long_string(at);
    }
    std::memcpy(store(to, static_cast<uint8_t>(size)), at + 1, kShort);
    to_.advance_to(to + 1 + size);
    return end + 1;
  }

  [[gnu::noinline]] const char* long_string(const char* at) {
    std::string_view text;
    at = read_string(at, text, scratch_);
    to_.put_sized(text);
    return at;
  }

  [[gnu::noinline]] const char* word(const char* at) {
    ValueWriter out(to_);
    if (*at > '9') {
      *at == 'n' ? out.null() : out.boolean(*at == 't');
      return skip_literal(at);
    }
    const char* end = skip_number(at);
    if (end != nullptr) out.copy(parse_number({at, end}).value_or(Value{}));
    return end;
  }

  const char* container(const char* at, size_t depth) {
    if (depth > kMaxPlainDepth) return nullptr;
    ValueWriter out(to_);
    const bool is_object = *at == '{';
    const size_t begun = is_object ? out.begin_object() : out.begin_array();
    const auto copy_item = [&](const char* value) __attribute__((always_inline)) { return item(value, depth); };
    at = is_object ? members(at, depth) : for_each_item(at, ']', copy_item);
    out.end(begun);
    return at;
  }

  Buffer& to_;
  Buffer& scratch_;
};

}  // namespace

const char* read_special_string(const char* at, Buffer* scratch) {
  bool is_ascii = true;
  const char* end = find_special(at + 1);
  for (; *end != '"'; end = find_special(end)) {
    if (*end == '\\') ++end;
    if (static_cast<uint8_t>(*end) < ' ') return nullptr;
    is_ascii &= static_cast<uint8_t>(*end++) < 0x80;
    while (!is_ascii && static_cast<uint8_t>(*end) >= 0x80) ++end;
  }
  const std::string_view raw(at + 1, end);
  if (!is_ascii && !is_utf8(raw)) return nullptr;
  if (scratch == nullptr) return end + 1;
  Repairs repairs;
  scratch->clear();
  append_unescaped(*scratch, raw, repairs);
  return repairs.bits == 0 ? end + 1 : nullptr;
}

const char* skip_number(const char* at) {
  at = skip_digits(*at == '-' ? at + 1 : at);
  if (at != nullptr && *at == '.') at = skip_digits(at + 1);
  if (at != nullptr && (*at == 'e' || *at == 'E')) at = skip_digits(at[1] == '+' || at[1] == '-' ? at + 2 : at + 1);
  return at;
}

const char* read_special_time(const char* at, int64_t& time_ns) {
  const char* end = skip_number(at);
  const std::optional<int64_t> time = end != nullptr ? parse_microseconds({at, end}) : std::nullopt;
  time_ns = time.value_or(0);
  return time ? end : nullptr;
}

const char* RepeatedNumber::learn(const char* at, int64_t& value) {
  const char* end = read_digits(at, value);
  if (end == nullptr || end - at >= 8) return end;
  size_ = end - at;
  mask_ = UINT64_MAX >> (56 - 8 * size_);
  text_ = load<uint64_t>(at) & mask_;
  value_ = value;
  return end;
}

const char* skip_value(const char* at) { return skip_item(at, 0); }

const char* copy_value(const char* at, Buffer& to, Buffer& scratch) { return Copier(to, scratch).item(at, 0); }

const char* copy_members_as_args(const char* at, Buffer& to, Buffer& scratch) {
  return Copier(to, scratch).members(at, 0, AttributeKind::kArg);
}

}  // namespace traceconv::json::plain
