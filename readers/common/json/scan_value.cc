#include <string>

#include "readers/common/holes.h"
#include "readers/common/json/plain_text.h"
#include "readers/common/json/token_index.h"

namespace traceconv::json {
namespace {

bool ends_word(char c) {
  return static_cast<uint8_t>(c) <= ' ' || c == ',' || c == ':' || c == '"' || c == '[' || c == ']' || c == '{' ||
         c == '}';
}

class ValueScanner {
 public:
  // Tokens beyond `most_indexed` are only counted.
  ValueScanner(std::string_view text, std::vector<uint32_t>& index, size_t most_indexed, bool is_hollow = false)
      : text_(text), index_(index), most_indexed_(most_indexed), result_{.is_hollow = is_hollow} {}

  size_t tokens() const { return tokens_; }

  ScannedValue scan() {
    index_.clear();
    do {
      while (at_ < text_.size() && is_json_space(text_[at_])) ++at_;
      if (at_ >= text_.size()) return stop(ScannedValue::Status::kCutShort);
      const bool is_left_out =
          result_.is_hollow && (closers_.size() > 2 || (closers_.size() == 2 && text_[at_] != closers_.back()));
      if (!is_left_out && ++tokens_ <= most_indexed_) index_.push_back(static_cast<uint32_t>(at_));
      if (!take_token(text_[at_])) return stop(ScannedValue::Status::kInvalid);
    } while (!closers_.empty());
    if (at_ > text_.size()) return stop(ScannedValue::Status::kCutShort);
    index_.push_back(static_cast<uint32_t>(at_));
    return stop(ScannedValue::Status::kWhole);
  }

 private:
  enum class Expect : uint8_t { kValue, kItem, kKey, kColon, kComma };

  ScannedValue stop(ScannedValue::Status status) {
    result_.status = status;
    result_.end = std::min(at_, text_.size());
    return result_;
  }

  bool fail(const char* cause) {
    result_.cause = cause;
    return false;
  }

  bool step(Expect next) {
    ++at_;
    expect_ = next;
    return true;
  }

  bool take_token(char c) {
    const bool may_close = expect_ == Expect::kItem || expect_ == Expect::kKey || expect_ == Expect::kComma;
    if (may_close && c == closers_.back()) {
      closers_.pop_back();
      return step(Expect::kComma);
    }
    switch (expect_) {
      case Expect::kKey:
        if (c != '"') return fail("expected a key in quotes");
        return skip_string() && step(Expect::kColon);
      case Expect::kColon:
        return c == ':' ? step(Expect::kValue) : fail("expected ':' after a key");
      case Expect::kComma:
        if (c == ',') return step(closers_.back() == '}' ? Expect::kKey : Expect::kItem);
        return fail(closers_.back() == '}' ? "expected ',' or '}'" : "expected ',' or ']'");
      default:
        return take_value(c);
    }
  }

  bool take_value(char c) {
    if (c == '{' || c == '[') {
      closers_.push_back(c == '{' ? '}' : ']');
      return step(c == '{' ? Expect::kKey : Expect::kItem);
    }
    if (c == '"') {
      const size_t start = at_;
      if (!skip_string()) return false;
      if (const char next = char_after(at_); closers_.ends_with('}') && next != ',' && next != '}' && next != '\0')
        skip_bare_quotes(start);
      return step(Expect::kComma);
    }
    if (ends_word(c)) return fail("expected a value");
    while (at_ < text_.size() && (!ends_word(text_[at_]) || is_decimal_comma())) ++at_;
    if (at_ < text_.size()) --at_;  // Else the word may go on.
    return step(Expect::kComma);
  }

  // In an object, no digit can follow the comma between two members.
  bool is_decimal_comma() const {
    const auto is_digit = [this](size_t at) { return at < text_.size() && text_[at] >= '0' && text_[at] <= '9'; };
    return text_[at_] == ',' && closers_.ends_with('}') && is_digit(at_ - 1) && is_digit(at_ + 1);
  }

  size_t token_after(size_t at) const {
    for (++at; at < text_.size() && is_json_space(text_[at]);) ++at;
    return at;
  }
  // NUL beyond the text.
  char char_after(size_t at) const {
    at = token_after(at);
    return at < text_.size() ? text_[at] : '\0';
  }

  // Whether the quote at `at` is followed by the object's end, or by another member.
  bool ends_member(size_t at) const {
    if (char_after(at) != ',') return char_after(at) == '}';
    const size_t comma = token_after(at);
    if (char_after(comma) != '"') return char_after(comma) == '}';
    const size_t key_end = text_.find('"', token_after(comma) + 1);
    return key_end != text_.npos && char_after(key_end) == ':';
  }

  // Some tracers print strings without escaping their quotes. The string at `start` is taken to go on only if its
  // quotes pair up on one short line, and nothing in it looks like a key, so no member or event can be swallowed.
  void skip_bare_quotes(size_t start) {
    constexpr size_t kLongestString = 4096;
    bool is_paired = true;
    size_t at = start + 1;
    for (; at < text_.size(); ++at) {
      if (at - start > kLongestString || static_cast<uint8_t>(text_[at]) < ' ') return;
      if (text_[at] == '\\') {
        ++at;
      } else if (text_[at] == '"') {
        if (char_after(at) == ':') return;
        if (is_paired && ends_member(at)) break;
        is_paired = !is_paired;
      }
    }
    at_ = at;
    result_.has_bare_quote = true;
  }

  // Steps on, and over what needs no look inside a string.
  void skip_ordinary() {
    for (++at_; at_ + sizeof(uint64_t) <= text_.size(); at_ += sizeof(uint64_t)) {
      if (const uint64_t found = plain::mark_specials(text_.data() + at_); found != 0) {
        at_ += std::countr_zero(found) / 8;
        return;
      }
    }
  }

  // Stops at the closing quote, or beyond the text.
  bool skip_string() {
    for (skip_ordinary(); at_ < text_.size() && text_[at_] != '"'; skip_ordinary()) {
      if (text_[at_] == '\\') ++at_;
      if (at_ >= text_.size() || static_cast<uint8_t>(text_[at_]) >= ' ') continue;
      if (text_.substr(at_).starts_with(kHole)) return fail("a hole of zero bytes");
      result_.has_control = true;
    }
    return true;
  }

  std::string_view text_;
  std::vector<uint32_t>& index_;
  size_t most_indexed_;
  size_t tokens_ = 0;
  size_t at_ = 0;
  Expect expect_ = Expect::kValue;
  std::string closers_;
  ScannedValue result_;
};

}  // namespace

ScannedValue scan_value(std::string_view text, std::vector<uint32_t>& index, size_t most_tokens) {
  // An index can take four times the size of its text, so a large one is built only for a value that proves whole.
  constexpr size_t kMostIndexedOnTrust = size_t{1} << 20;
  ValueScanner first(text, index, kMostIndexedOnTrust);
  const ScannedValue scanned = first.scan();
  if (scanned.status != ScannedValue::Status::kWhole || first.tokens() <= kMostIndexedOnTrust) return scanned;
  if (first.tokens() > most_tokens) {
    ValueScanner hollow(text, index, kMostIndexedOnTrust, true);
    const ScannedValue outline = hollow.scan();
    if (hollow.tokens() <= kMostIndexedOnTrust) return outline;
    return {.status = ScannedValue::Status::kInvalid, .end = outline.end, .cause = "an object has too many keys"};
  }
  index.reserve(first.tokens() + 1);
  return ValueScanner(text, index, first.tokens()).scan();
}

std::vector<std::string_view> keys_of_object(std::string_view text) {
  std::vector<std::string_view> keys;
  std::vector<uint32_t> index;
  if (text.starts_with('{')) scan_value(text, index);
  int depth = 0;
  for (size_t i = 0; i + 1 < index.size(); ++i) {
    const std::string_view token = text.substr(index[i], index[i + 1] - index[i]);
    depth +=
        static_cast<int>(token[0] == '{' || token[0] == '[') - static_cast<int>(token[0] == '}' || token[0] == ']');
    if (depth == 1 && token[0] == '"' && text.substr(index[i + 1]).starts_with(':'))
      keys.push_back(token.substr(1, token.rfind('"') - 1));
  }
  return keys;
}

}  // namespace traceconv::json
