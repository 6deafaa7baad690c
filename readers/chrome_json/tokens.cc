#include "readers/chrome_json/tokens.h"

#include <charconv>
#include <cstring>

#include "converter/base/text.h"
#include "converter/ir/limits.h"
#include "readers/chrome_json/losses.h"
#include "readers/chrome_json/numbers.h"

namespace traceconv::chrome_json {
namespace {

// Leaves room for the levels that hold a value: an attribute, or the list of metadata events.
constexpr size_t kMaxValueDepth = kMaxNesting - 4;

// The code unit of the \uXXXX that `text` starts with.
std::optional<uint32_t> unicode_escape(std::string_view text) {
  if (text.size() < 6 || !text.starts_with("\\u")) return std::nullopt;
  uint32_t unit = 0;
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
  const std::optional<uint32_t> unit = unicode_escape(text);
  if (!unit) {
    repairs.bits |= Repairs::kBackslash;
    to.push('\\');
    return 1;
  }
  const uint32_t low = unicode_escape(text.substr(6)).value_or(0);
  if ((*unit & 0xfc00) == 0xd800 && (low & 0xfc00) == 0xdc00) {
    append_utf8(to, 0x10000 + ((*unit & 0x3ff) << 10) + (low & 0x3ff));
    return 12;
  }
  if ((*unit & 0xf800) == 0xd800) repairs.bits |= Repairs::kUnicode;
  append_utf8(to, *unit);
  return 6;
}

}  // namespace

void Repairs::report(Losses& losses, Place place) const {
  if ((bits & kNonFinite) != 0) losses.add(kBareNonFinite, place);
  if ((bits & kBackslash) != 0) losses.add(kLoneBackslash, place);
  if ((bits & kControl) != 0) losses.add(kRawControl, place);
  if ((bits & kUnicode) != 0) losses.add(kBadUnicode, place);
  if ((bits & kDepth) != 0) losses.add(kTooDeep, place);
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
  is_utf8_ = is_utf8(text.substr(0, scanned.end));
  if (is_utf8_) return;
  repairs.bits |= Repairs::kUnicode;
  plain_until_ = text_;
}

void Tokens::find_backslash(const char* from) {
  const void* found = std::memchr(from, '\\', end_ - from);
  plain_until_ = found != nullptr ? static_cast<const char*>(found) : end_;
}

void Tokens::seek(Mark mark) {
  // Going back, the search for backslashes covers only what is read again.
  const char* from = text_ + *mark;
  if (mark < at_ && plain_until_ > from) {
    const void* found = std::memchr(from, '\\', position() - from);
    if (found != nullptr) plain_until_ = static_cast<const char*>(found);
  }
  at_ = mark;
}

void Tokens::fail(const char* cause) const { throw SyntaxError{position(), cause}; }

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
  store(scratch.room(sizeof(uint64_t)), uint64_t{0});
  return scratch.view();
}

std::string_view Tokens::word() {
  if (position() == end_) fail("expected a value");
  const std::string_view text = peek_token();
  skip_token();
  return text;
}

Value Tokens::parse_word(std::string_view word) {
  if (const std::optional<uint64_t> integer = parse_short_integer(word)) return {ValueKind::kInt, *integer};
  if (word == "true") return {ValueKind::kBool, 1};
  if (word == "false") return {ValueKind::kBool, 0};
  if (word == "null") return {};
  if (const std::optional<Value> number = parse_number(word)) return *number;
  const std::optional<double> non_finite = parse_non_finite(word);
  if (!non_finite) throw SyntaxError{word.data(), "expected a value"};
  repairs.bits |= Repairs::kNonFinite;
  return {ValueKind::kDouble, std::bit_cast<uint64_t>(*non_finite)};
}

std::string_view Tokens::word_text() {
  if (peek() == '{' || peek() == '[') {
    skip_value();
    return {};
  }
  const std::string_view text = word();
  return parse_word(text).kind == ValueKind::kNull ? std::string_view() : text;
}

void Tokens::copy_value(Buffer& to, size_t depth) {
  ValueWriter out(to);
  const char first = peek();
  if (first == '"') return out.string(string(scratch_));
  if (first != '{' && first != '[') {
    const std::string_view text = word();
    if (const std::optional<uint64_t> integer = parse_short_integer(text))
      return out.integer(static_cast<int64_t>(*integer));
    return out.copy(parse_word(text));
  }
  if (depth >= kMaxValueDepth) {
    skip_too_deep();
    return out.null();
  }
  const bool is_object = first == '{';
  const char closer = is_object ? '}' : ']';
  const size_t begun = is_object ? out.begin_object() : out.begin_array();
  for (bool more = open(first, closer); more; more = next(closer)) {
    if (is_object) out.key(key(scratch_));
    copy_value(to, depth + 1);
  }
  out.end(begun);
}

void Tokens::skip_value(size_t depth) {
  const char first = peek();
  if (take('"')) return;
  if (first != '{' && first != '[') {
    const std::string_view text = word();
    if (!parse_short_integer(text)) parse_word(text);
    return;
  }
  if (depth >= kMaxValueDepth) return skip_too_deep();
  const bool is_object = first == '{';
  const char closer = is_object ? '}' : ']';
  for (bool more = open(first, closer); more; more = next(closer)) {
    if (is_object && !(take('"') && take(':'))) fail("expected a key and ':'");
    if (!take('"')) skip_value(depth + 1);
  }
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

}  // namespace traceconv::chrome_json
