#include "readers/common/json/tokens.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "converter/base/text/text.h"
#include "converter/ir/attributes.h"
#include "converter/ir/limits.h"
#include "readers/common/json/numbers.h"

namespace traceconv::json {
namespace {

// Leaves room for the levels that hold a value: an attribute, or the list of metadata events.
constexpr size_t kMaxValueDepth = kMaxNesting - 4;

// The code unit of the \uXXXX that `text` starts with.
std::optional<uint16_t> unicode_escape(std::string_view text) {
  if (text.size() < 6 || !text.starts_with("\\u")) return std::nullopt;
  uint16_t unit = 0;
  const bool is_hex = std::from_chars(text.data() + 2, text.data() + 6, unit, 16).ptr == text.data() + 6;
  return is_hex ? std::optional(unit) : std::nullopt;
}

// Takes a text that starts with a backslash, and returns how much of it was used.
size_t append_escape(Buffer& to, std::string_view text, Repairs& repairs) {
  constexpr std::string_view kEscapes = "\"\\/bfnrt";
  constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
  if (const size_t simple = text.size() < 2 ? kEscapes.npos : kEscapes.find(text[1]); simple != kEscapes.npos) {
    to.push(kMeanings[simple]);
    return 2;
  }
  const std::optional<uint16_t> unit = unicode_escape(text);
  if (!unit) {
    repairs.bits |= Repairs::kBackslash;
    to.push('\\');
    return 1;
  }
  const uint16_t units[] = {*unit, unicode_escape(text.substr(6)).value_or(0)};
  const size_t count = (units[0] & 0xfc00) == 0xd800 && (units[1] & 0xfc00) == 0xdc00 ? 2 : 1;
  if (count == 1 && (units[0] & 0xf800) == 0xd800) repairs.bits |= Repairs::kUnicode;
  append_utf8_from_utf16(to, bytes_of(std::span<const uint16_t>(units, count)));
  return 6 * count;
}

std::string with_decimal_point(std::string_view word) {
  std::string text(word);
  std::ranges::replace(text, ',', '.');
  return text;
}

}  // namespace

void Repairs::report(const RepairLosses& kinds, Losses& losses, Place place) const {
  if ((bits & kNonFinite) != 0) losses.add(kinds.non_finite, place);
  if ((bits & kBackslash) != 0) losses.add(kinds.backslash, place);
  if ((bits & kControl) != 0) losses.add(kinds.control, place);
  if ((bits & kUnicode) != 0) losses.add(kinds.unicode, place);
  if ((bits & kComma) != 0) losses.add(kinds.comma, place);
  if ((bits & kDepth) != 0) losses.add(kinds.depth, place);
  if ((bits & kQuote) != 0) losses.add(kinds.quote, place);
}

void append_unescaped(Buffer& to, std::string_view raw, Repairs& repairs) {
  for (size_t escape = raw.find('\\'); escape != raw.npos; escape = raw.find('\\')) {
    to.append(raw.substr(0, escape));
    raw.remove_prefix(escape);
    raw.remove_prefix(append_escape(to, raw, repairs));
  }
  to.append(raw);
}

Tokens::Tokens(std::string_view text, const uint32_t* index)
    : text_(text.data()), end_(text_ + text.size()), at_(index) {
  find_backslash(text_);
}

Tokens::Tokens(std::string_view text, const uint32_t* index, const ScannedValue& scanned)
    : Tokens(text.substr(0, scanned.end), index) {
  if (scanned.has_control) repairs.bits |= Repairs::kControl;
  if (scanned.has_bare_quote) repairs.bits |= Repairs::kQuote;
  is_utf8_ = is_utf8(text.substr(0, scanned.end));
  if (is_utf8_) return;
  repairs.bits |= Repairs::kUnicode;
  plain_until_ = text_;
}

void Tokens::find_backslash(const char* from) {
  const void* found = std::memchr(from, '\\', end_ - from);
  plain_until_ = found != nullptr ? static_cast<const char*>(found) : end_;
}

void Tokens::fail_at(Mark at, const char* cause) const { throw SyntaxError{text_ + *at, cause}; }

std::string_view Tokens::careful_string(std::string_view raw, Buffer& scratch) {
  const char* end = raw.data() + raw.size();
  if (is_utf8_ && plain_until_ < raw.data()) {  // That backslash was in a string that was skipped.
    find_backslash(raw.data());
    if (end <= plain_until_) return raw;
  }
  scratch.clear();
  append_unescaped(scratch, raw, repairs);
  if (is_utf8_) {
    find_backslash(end);
  } else {
    const std::string repaired = repair_utf8(scratch.view());
    scratch.clear();
    scratch.append(repaired);
  }
  return scratch.view();
}

std::string_view Tokens::word() {
  if (position() == end_) fail("expected a value");
  return token_text(text_, at_++);
}

Value Tokens::parse_word(std::string_view word) {
  if (const int64_t integer = parse_short_integer(word); integer >= 0)
    return {ValueKind::kInt, static_cast<uint64_t>(integer)};
  if (word == "true") return {ValueKind::kBool, 1};
  if (word == "false") return {ValueKind::kBool, 0};
  if (word == "null") return {};
  if (const std::optional<Value> number = parse_number(word)) return *number;
  if (const std::optional<Value> real = parse_number(with_decimal_point(word));
      real && real->kind == ValueKind::kDouble) {
    repairs.bits |= Repairs::kComma;
    return *real;
  }
  const std::optional<double> non_finite = parse_non_finite(word);
  if (!non_finite) throw SyntaxError{word.data(), "expected a value"};
  repairs.bits |= Repairs::kNonFinite;
  return {ValueKind::kDouble, std::bit_cast<uint64_t>(*non_finite)};
}

std::string_view Tokens::word_text(Buffer& scratch) {
  if (peek() == '{' || peek() == '[') {
    skip_value();
    return {};
  }
  const std::string_view text = word();
  if (parse_short_integer(text) >= 0 || is_number(text)) return text;
  if (parse_word(text).kind == ValueKind::kNull) return {};
  scratch.clear();
  scratch.append(with_decimal_point(text));
  return scratch.view();
}

// Returns the next item, or the closer.
[[gnu::always_inline]] inline Tokens::Mark Tokens::after_item(Mark at, char closer) {
  if (text_[*at] == ',') return at + 1;
  if (text_[*at] != closer) fail_at(at, "expected a comma or a closing bracket");
  return at;
}

// A size, then the text.
[[gnu::always_inline]] inline Tokens::Mark Tokens::copy_string_at(Mark at, Buffer& to) {
  constexpr size_t kShort = 48;  // Text has this much padding, and copying a fixed size needs no call.
  const std::string_view quoted = token_text(text_, at);
  const std::string_view raw(quoted.data() + 1, quoted.size() - 2);
  if (!is_plain(quoted)) {
    to.put_sized(careful_string(raw, scratch_));
  } else if (raw.size() > kShort) {
    to.put_sized(raw);
  } else {
    char* body = store(to.room(1 + kShort), static_cast<uint8_t>(raw.size()));
    std::memcpy(body, raw.data(), kShort);
    to.advance_to(body + raw.size());
  }
  return at + 1;
}

[[gnu::always_inline]] inline Tokens::Mark Tokens::copy_item_at(Mark at, Buffer& to, size_t depth) {
  const char first = text_[*at];
  if (first == '"') {
    to.put(ValueKind::kString);
    return copy_string_at(at, to);
  }
  if (first == '{' || first == '[') return copy_container_at(at, to, depth);
  if (text_ + *at == end_) fail_at(at, "expected a value");
  const std::string_view text = token_text(text_, at);
  const int64_t integer = parse_short_integer(text);
  integer >= 0 ? ValueWriter(to).integer(integer) : ValueWriter(to).copy(parse_word(text));
  return at + 1;
}

Tokens::Mark Tokens::copy_at(Mark at, Buffer& to, size_t depth) { return copy_item_at(at, to, depth); }

Tokens::Mark Tokens::copy_container_at(Mark at, Buffer& to, size_t depth) {
  ValueWriter out(to);
  if (depth >= kMaxValueDepth) {
    at_ = at;
    skip_too_deep();
    out.null();
    return at_;
  }
  if (text_[*at] == '{') {
    const size_t begun = out.begin_object();
    at = copy_members_at(at, to, depth, false);
    out.end(begun);
    return at;
  }
  const size_t begun = out.begin_array();
  for (++at; text_[*at] != ']';) at = after_item(copy_item_at(at, to, depth + 1), ']');
  out.end(begun);
  return at + 1;
}

Tokens::Mark Tokens::copy_members_at(Mark at, Buffer& to, size_t depth, bool as_args) {
  for (++at; text_[*at] != '}';) {
    if (text_[at[0]] != '"' || text_[at[1]] != ':') fail_at(at, "expected a key and ':'");
    if (as_args) to.put(AttributeKind::kArg);
    at = after_item(copy_item_at(copy_string_at(at, to) + 1, to, depth + 1), '}');
  }
  return at + 1;
}

[[gnu::always_inline]] inline Tokens::Mark Tokens::skip_item_at(Mark at, size_t depth) {
  const char first = text_[*at];
  if (first == '"') return at + 1;
  if (first == '{' || first == '[') return skip_at(at, depth);
  if (text_ + *at == end_) fail_at(at, "expected a value");
  const std::string_view text = token_text(text_, at);
  if (parse_short_integer(text) < 0 && text != "false" && text != "true" && !is_number(text)) parse_word(text);
  return at + 1;
}

Tokens::Mark Tokens::skip_at(Mark at, size_t depth) {
  const char first = text_[*at];
  if (first != '{' && first != '[') return skip_item_at(at, depth);
  if (depth >= kMaxValueDepth) {
    at_ = at;
    skip_too_deep();
    return at_;
  }
  const char closer = first == '{' ? '}' : ']';
  for (++at; text_[*at] != closer;) {
    if (first == '{') {
      if (text_[at[0]] != '"' || text_[at[1]] != ':') fail_at(at, "expected a key and ':'");
      at += 2;
    }
    at = after_item(skip_item_at(at, depth + 1), closer);
  }
  return at + 1;
}

void Tokens::skip_too_deep() {
  repairs.bits |= Repairs::kDepth;
  size_t open_brackets = 0;
  do {
    if (position() == end_) fail("expected a closing bracket");
    if (peek() == '{' || peek() == '[') ++open_brackets;
    if (peek() == '}' || peek() == ']') --open_brackets;
    ++at_;
  } while (open_brackets != 0);
}

}  // namespace traceconv::json
