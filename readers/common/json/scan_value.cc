#include <string>

#include "readers/common/holes.h"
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
  ValueScanner(std::string_view text, std::vector<uint32_t>& index, size_t most_indexed)
      : text_(text), index_(index), most_indexed_(most_indexed) {}

  size_t tokens() const { return tokens_; }

  ScannedValue scan() {
    index_.clear();
    do {
      while (at_ < text_.size() && is_json_space(text_[at_])) ++at_;
      if (at_ >= text_.size()) return stop(ScannedValue::Status::kCutShort);
      if (++tokens_ <= most_indexed_) index_.push_back(static_cast<uint32_t>(at_));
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
    if (c == '"') return skip_string() && step(Expect::kComma);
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

  // Stops at the closing quote, or beyond the text.
  bool skip_string() {
    for (++at_; at_ < text_.size() && text_[at_] != '"'; ++at_) {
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

ScannedValue scan_value(std::string_view text, std::vector<uint32_t>& index) {
  // An index can take four times the size of its text, so a large one is built only for a value that proves whole.
  constexpr size_t kMostIndexedOnTrust = size_t{1} << 20;
  ValueScanner first(text, index, kMostIndexedOnTrust);
  const ScannedValue scanned = first.scan();
  if (scanned.status != ScannedValue::Status::kWhole || first.tokens() <= kMostIndexedOnTrust) return scanned;
  index.reserve(first.tokens() + 1);
  return ValueScanner(text, index, first.tokens()).scan();
}

}  // namespace traceconv::json
