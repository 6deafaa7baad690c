// Walks indexed JSON text, checks its grammar, and turns values into the IR's.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "converter/ir/losses.h"
#include "converter/ir/value.h"
#include "readers/common/json/token_index.h"

namespace traceconv::json {

// How a format reports each repair.
struct RepairLosses {
  const LossKind &non_finite, &backslash, &control, &unicode, &comma, &depth, &quote;
};

// A set of the ways in which text was not JSON, and was read all the same.
struct Repairs {
  enum : uint8_t { kNonFinite = 1, kBackslash = 2, kControl = 4, kUnicode = 8, kDepth = 16, kComma = 32, kQuote = 64 };
  uint8_t bits = 0;

  void report(const RepairLosses& kinds, Losses& losses, Place place) const;
};

// Appends the text between a string's quotes, without its escapes. It leaves bytes that are not UTF-8 as they are.
void append_unescaped(Buffer& to, std::string_view raw, Repairs& repairs);

// The text from one token to the next, without the white space at its end.
[[gnu::always_inline]] inline std::string_view token_text(const char* text, const uint32_t* at) {
  const char* start = text + at[0];
  const char* end = text + at[1];
  while (static_cast<uint8_t>(end[-1]) <= ' ' && is_json_space(end[-1])) --end;
  return {start, static_cast<size_t>(end - start)};
}

struct SyntaxError {
  const char* at;
  const char* cause;
};

// Every method throws SyntaxError where the text is not as it expects.
class Tokens {
 public:
  using Mark = const uint32_t*;

  // For a FastIndex. A NUL must follow the text, and kTextPadding bytes must be readable.
  Tokens(std::string_view text, const uint32_t* index);
  // For a whole value from scan_value(). The same padding must be readable.
  Tokens(std::string_view text, const uint32_t* index, const ScannedValue& scanned);

  char peek() const { return text_[*at_]; }
  const char* position() const { return text_ + *at_; }
  bool take(char token) {
    if (peek() != token) return false;
    ++at_;
    return true;
  }
  Mark mark() const { return at_; }
  void seek(Mark mark) {
    // Going back, the search for backslashes covers only what is read again.
    const char* from = text_ + *mark;
    if (mark < at_ && plain_until_ > from) {
      const void* found = std::memchr(from, '\\', position() - from);
      if (found != nullptr) plain_until_ = static_cast<const char*>(found);
    }
    at_ = mark;
  }

  // For hot loops, which keep the cursor in a register: they read tokens themselves, and then say how far they got.
  const char* base() const { return text_; }
  bool is_plain(std::string_view quoted) const { return quoted.data() + quoted.size() - 1 <= plain_until_; }
  void advance_to(Mark mark) { at_ = mark; }

  // for (bool more = in.open('{', '}'); more; more = in.next('}')) { in.key(scratch); ...one value... }
  bool open(char opener, char closer) {
    if (!take(opener)) [[unlikely]]
      fail("expected an object");
    return !take(closer);
  }
  bool next(char closer) {
    if (take(',')) return !take(closer);
    if (!take(closer)) [[unlikely]]
      fail("expected a comma or a closing bracket");
    return false;
  }

  // Both return valid UTF-8, which lies in the text or in `scratch`.
  std::string_view key(Buffer& scratch) {
    if (peek() != '"') [[unlikely]]
      fail("expected a key in quotes");
    const std::string_view key = string(scratch);
    if (!take(':')) [[unlikely]]
      fail("expected ':' after a key");
    return key;
  }
  // The next token must be a string.
  std::string_view string(Buffer& scratch) {
    const std::string_view quoted = token_text(text_, at_++);
    const char* end = quoted.data() + quoted.size() - 1;
    const std::string_view raw(quoted.data() + 1, quoted.size() - 2);
    return end <= plain_until_ ? raw : careful_string(raw, scratch);
  }
  // A string's text or a bare word. Null, an array and an object give nothing.
  std::string_view text(Buffer& scratch) { return peek() == '"' ? string(scratch) : word_text(scratch); }

  void copy_value(Buffer& to, size_t depth = 0) { at_ = copy_at(at_, to, depth); }
  void skip_value() { at_ = skip_at(at_, 0); }
  // Each member of the object at the cursor as a kArg attribute.
  void copy_members_as_args(Buffer& to) { at_ = copy_members_at(at_, to, 0, true); }

  [[noreturn]] void fail(const char* cause) const { fail_at(at_, cause); }

  Repairs repairs;

 private:
  std::string_view careful_string(std::string_view raw, Buffer& scratch);
  std::string_view word_text(Buffer& scratch);
  std::string_view word();
  Value parse_word(std::string_view word);
  void skip_too_deep();
  // These take the cursor and return it.
  Mark copy_at(Mark at, Buffer& to, size_t depth);
  Mark copy_container_at(Mark at, Buffer& to, size_t depth);
  Mark copy_members_at(Mark at, Buffer& to, size_t depth, bool as_args);
  Mark copy_item_at(Mark at, Buffer& to, size_t depth);
  Mark copy_string_at(Mark at, Buffer& to);
  Mark skip_at(Mark at, size_t depth);
  Mark skip_item_at(Mark at, size_t depth);
  Mark after_item(Mark at, char closer);
  [[noreturn, gnu::cold]] void fail_at(Mark at, const char* cause) const;
  void find_backslash(const char* from);

  const char* text_;
  const char* end_;
  const uint32_t* at_;
  const char* plain_until_;  // No string that ends by here needs a second look.
  bool is_utf8_ = true;
  Buffer scratch_;
};

}  // namespace traceconv::json
